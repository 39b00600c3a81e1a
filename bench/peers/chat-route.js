import Fastify from 'fastify';
import { announce, HOST } from './setting.js';

/** A server of one route, which hands over the raw response. */
export async function serveChat(answer) {
  const app = Fastify();
  app.post('/chat', ({ body }, reply) => answer(body, reply.hijack().raw));
  await app.listen({ host: HOST, port: 0 });
  announce(app.server.address().port);
}
