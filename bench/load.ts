// Clients that talk to the mock model through any server, and check all that comes back.
import assert from 'node:assert/strict';
import { createParser } from 'eventsource-parser';
import { Agent, request } from 'undici';
import type { Client } from '../test/support/client.ts';
import { times } from './figures.ts';
import { answerTo, INSTRUCTION, pingIn, pingOf, questionOf, type Shape } from './model/script.ts';
import { MODELS } from './rig.ts';

export const CLIENTS = 32;
export const TURNS_A_SESSION = 5;
const TIMEOUT_MS = 180_000;

/** Servers keep an idle connection longer, so none closes under a request. */
const dispatcher = new Agent({ keepAliveTimeout: 2000, keepAliveMaxTimeout: 2000, connectTimeout: TIMEOUT_MS });

type Post = [path: string, body: object];

/** How one server is spoken to. */
export interface Dialect {
  open?(session: string): Post;
  ask(session: string, text: string): Post;
  /** What one event of the stream holds. */
  read(data: any, event?: string): { text?: string | false; result?: unknown; error?: unknown };
}

export interface Endpoint {
  url: string;
  key?: string;
  dialect: Dialect;
}

export interface Turn {
  firstTokenMs: number;
  ms: number;
}

export const AGENT = { type: 'llm', model: MODELS.chat, instruction: INSTRUCTION, tools: ['echo'] };

/** Keelson's own SSE route. Each session has a user of its own, unless one is given. */
export function endpointOf({ url, key }: Client, appName: string, userId?: string): Endpoint {
  const dialect: Dialect = {
    open: (sessionId) => ['/api/v1/sessions', { appName, sessionId, userId: userId ?? `user-${sessionId}` }],
    ask: (session, text) => [
      `/api/v1/sessions/${session}/run/sse`,
      { newMessage: { role: 'user', parts: [{ text }] } },
    ],
    read: ({ type, content, status, errorMessage }) => ({
      text: type === 'delta' && content.parts[0].text,
      result: type === 'tool.result' && content,
      error: errorMessage ?? (type === 'run.finished' && status !== 'completed' && status),
    }),
  };
  return { url, key, dialect };
}

/** Lighter than `fetch`, and the clients share the machine with the servers. */
export function send({ url, key }: { url: string; key?: string }, [path, json]: Post) {
  return request(url + path, {
    dispatcher,
    method: 'POST',
    headers: { 'content-type': 'application/json', ...(key && { authorization: `Bearer ${key}` }) },
    body: JSON.stringify(json),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
}

async function post(endpoint: Endpoint, [path, json]: Post) {
  const { statusCode, body } = await send(endpoint, [path, json]);
  if (statusCode >= 300) throw new Error(`${path}: ${statusCode} ${(await body.text()).slice(0, 300)}`);
  return body;
}

/** One session's questions, each with the tool results and the answer that must come back. */
export function scriptOf(session: string) {
  const history: string[] = [];
  return (shape: Shape) => {
    const id = `${session.slice(0, 8)}-${history.length}`;
    const question = questionOf(id, shape);
    const pings = times(shape.tools ?? 0, (round) => pingOf(id, round));
    history.push(question, ...pings);
    const answer = answerTo(history, shape.tokens).join('');
    history.push(answer);
    return { question, pings, answer };
  };
}

export type Ask = (shape: Shape) => Promise<Turn>;

export async function openSession(endpoint: Endpoint): Promise<Ask> {
  const { dialect } = endpoint;
  const session = crypto.randomUUID();
  const next = scriptOf(session);
  if (dialect.open) await (await post(endpoint, dialect.open(session))).dump();
  return async (shape) => {
    const { question, ...expected } = next(shape);
    const seen = { answer: '', pings: [] as string[] };
    const began = performance.now();
    let firstTokenMs = 0;
    const parser = createParser({
      onEvent({ data, event }) {
        if (data === '[DONE]') return;
        const { text, result, error } = dialect.read(JSON.parse(data), event);
        if (error) throw new Error(`The turn failed: ${data.slice(0, 600)}`);
        if (result) seen.pings.push(pingIn(result));
        if (!text) return;
        firstTokenMs ||= performance.now() - began;
        seen.answer += text;
      },
    });
    for await (const text of (await post(endpoint, dialect.ask(session, question))).setEncoding('utf8'))
      parser.feed(text);
    const ms = performance.now() - began;
    assert.deepEqual(seen, expected);
    return { firstTokenMs, ms };
  };
}

/** Clients that ask again as soon as they have an answer. They keep their sessions from one spell to the next. */
export function clientsOf(endpointFor: (client: number) => Endpoint, shape: Shape, count = CLIENTS) {
  const clients = times(count, () => ({ asked: 0, ask: undefined as Ask | undefined }));
  return async (seconds: number): Promise<Turn[]> => {
    const end = performance.now() + seconds * 1000;
    const turns: Turn[] = [];
    await Promise.all(
      clients.map(async (client, index) => {
        while (performance.now() < end) {
          if (client.asked++ % TURNS_A_SESSION === 0) client.ask = await openSession(endpointFor(index));
          turns.push(await client.ask!(shape));
        }
      }),
    );
    return turns;
  };
}

/** Does `count` pieces of work, a few at a time. */
export async function inLanes<T>(count: number, work: (index: number) => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  let next = 0;
  await Promise.all(
    times(CLIENTS, async () => {
      for (let index = next++; index < count; index = next++) results[index] = await work(index);
    }),
  );
  return results;
}
