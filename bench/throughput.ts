import assert from 'node:assert/strict';
import { once } from 'node:events';
import type { Client } from '../test/support/client.ts';
import { percentile, rounded, type Row, times } from './figures.ts';
import { agUi, openAi, useChat } from './frontends.ts';
import { AGENT, CLIENTS, scriptOf, TURNS_A_SESSION } from './load.ts';
import { CHAT, type Shape, TOOLS } from './model/script.ts';
import { options, scaled } from './options.ts';
import { openRig } from './rig.ts';

const SESSIONS_A_ROUND = scaled(4);
const WARM_UP_ROUNDS = scaled(2);

/** One client's way to send a message and get the answer's text. */
type Transport = (api: Client, appName: string) => Promise<(session: string, request: object) => Promise<string>>;

const TRANSPORTS: Record<string, Transport> = {
  SSE: async (api) => async (session, request) => {
    const stream = await api.stream('POST', `/sessions/${session}/run/sse`, request);
    assert.equal((await stream.done).at(-1).status, 'completed');
    return stream.text;
  },
  batch: async (api) => async (session, request) => (await api.ok('POST', `/sessions/${session}/run`, request)).output,
  'AG-UI': agUi,
  useChat,
  'OpenAI, session': openAi(true),
  'OpenAI, stateless': openAi(false),
  WebSocket: async (api, appName) => {
    const first = await api.ok('POST', '/sessions', { appName, userId: 'user' });
    const { socket, frames, send } = await api.socket(first.sessionId);
    return async (sessionId, request) => {
      send({ type: 'run', sessionId, ...request });
      while (['started', 'event'].includes(frames.at(-1)?.type ?? 'started')) await once(socket, 'message');
      assert.equal(frames.at(-1).type, 'completed');
      return frames
        .splice(0)
        .map(({ data }) => (data?.type === 'delta' ? data.content.parts[0].text : ''))
        .join('');
    };
  },
};

/** The side-by-side workloads, through each of Keelson's interfaces. */
export async function* transports(): AsyncGenerator<Row> {
  yield* throughput('chat', CHAT);
  yield* throughput('tools', TOOLS);
}

async function* throughput(workload: string, shape: Shape): AsyncGenerator<Row> {
  await using rig = await openRig();
  const appName = await rig.api.agent(AGENT);
  const converse = async (ask: Awaited<ReturnType<Transport>>, latencies: number[]) => {
    const session = crypto.randomUUID();
    const next = scriptOf(session);
    for (let turn = 0; turn < TURNS_A_SESSION; turn++) {
      const { question, answer } = next(shape);
      const began = performance.now();
      assert.equal(await ask(session, { appName, userId: 'user', newMessage: question }), answer);
      latencies.push(performance.now() - began);
    }
  };

  // A stateless client never sees the server's calls, so it cannot send the history that the check expects.
  const able = Object.entries(TRANSPORTS).filter(([name]) => !shape.tools || name !== 'OpenAI, stateless');
  const lanes = await Promise.all(
    able.map(async ([name, connect]) => ({
      name,
      clients: await Promise.all(times(CLIENTS, () => connect(rig.api, appName))),
      latencies: [] as number[],
      cpuMs: [] as number[],
    })),
  );
  // The transports take turns on one server, so that the machine's moods fall on all alike.
  for (let round = -WARM_UP_ROUNDS; round < options.rounds; round++) {
    for (const { clients, latencies, cpuMs } of lanes) {
      const play = async (ask: (typeof clients)[number]) => {
        for (let i = 0; i < SESSIONS_A_ROUND; i++) await converse(ask, round < 0 ? [] : latencies);
      };
      const measured = await rig.measure(() => Promise.all(clients.map(play)));
      if (round >= 0) cpuMs.push(measured.cpuMs / (CLIENTS * SESSIONS_A_ROUND * TURNS_A_SESSION));
    }
  }
  for (const { name, latencies, cpuMs } of lanes) {
    const median = percentile(cpuMs, 0.5);
    yield {
      workload,
      transport: name,
      'turns/CPU-s': rounded(1000 / median),
      range: `${rounded(1000 / Math.max(...cpuMs))}–${rounded(1000 / Math.min(...cpuMs))}`,
      'CPU against SSE': rounded(median / percentile(lanes[0].cpuMs, 0.5), 2),
      'p99 ms': rounded(percentile(latencies, 0.99)),
    };
  }
}
