import type { Throttle } from '#runtime/limits/throttle';
import type { FastifyInstance } from 'fastify';

/** After the caller is known and before the body is read, so that a refusal costs little. */
export function limitRequests(fastify: FastifyInstance, throttle: Throttle): void {
  fastify.addHook('onRequest', ({ identity }, _reply, done) => {
    if (!identity || identity.kind === 'admin') return done();
    throttle.request(identity).then(() => done(), done);
  });
}
