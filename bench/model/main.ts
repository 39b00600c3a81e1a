// The mock model. It has a process of its own, so that its pace does not depend on the clients' event loop.
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { answerTo, INSTRUCTION, pingOf, readQuestion } from './script.ts';
import { type Entry, wireAt } from './wires.ts';

let replies = 0;

async function reply(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
  const wire = wireAt(request.url!);
  if (!wire) return response.writeHead(404).end();
  const body = await text(request);
  const entries = wire.read(JSON.parse(body));
  if (!body.includes(INSTRUCTION)) throw new Error('The instruction is missing.');
  if (entries.some(isUnpaired)) throw new Error('Each call must be followed by its result.');

  const asked = entries.findLastIndex(({ kind }) => kind === 'user');
  const question = readQuestion(entries[asked].text);
  const round = (entries.length - asked - 1) / 2;
  const id = String(++replies).padStart(8, '0');
  const usage = { input: Math.ceil(body.length / 4), output: question.tokens };
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  if (round < question.tools)
    return response.end(wire.call(id, { message: pingOf(question.id, round) }, { ...usage, output: 5 }));

  const history = entries.filter(({ kind }) => kind !== 'call').map((entry) => entry.text);
  const began = performance.now();
  for (const [index, token] of answerTo(history, question.tokens).entries()) {
    const earlyMs = began + index * question.delay - performance.now();
    if (earlyMs >= 1) await sleep(earlyMs);
    if (response.destroyed) return;
    response.write(wire.token(id, token, index, usage));
  }
  return response.end(wire.end(id, usage));
}

function isUnpaired({ kind }: Entry, index: number, entries: Entry[]): boolean {
  return (kind === 'call') !== (entries[index + 1]?.kind === 'result');
}

// No timeout, so that a server never sends on a connection that is just closing.
const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
  reply(request, response).catch(({ message }) => response.writeHead(400).end(JSON.stringify({ error: { message } })));
}).listen({ host: '127.0.0.1', port: 0, backlog: 4096 }, () =>
  console.log(`listening at http://127.0.0.1:${(server.address() as AddressInfo).port}`),
);
