import { setTimeout as sleep } from 'node:timers/promises';
import { query } from '../../test/support/services.ts';
import { median, percentile, type Row, sum } from '../figures.ts';
import { MB, memoryMbOf, tableBytes } from '../gauges.ts';
import { clientsOf, inLanes, openSession, type Turn } from '../load.ts';
import { CHAT, type Shape, TOOLS } from '../model/script.ts';
import { options, scaled } from '../options.ts';
import { MODELS } from '../rig.ts';
import { type Contender, contest } from './contest.ts';
import { waiting } from './waiting.ts';

const WARM_UP_TURNS = 30;
const LEAD_IN_SECONDS = 0.3;
const STORED_TURNS = 200;
const IDLE_AFTER_MS = 300;

export const SIDE_BY_SIDE: Record<string, (name: string) => AsyncGenerator<Row>> = {
  chat: (name) => fullLoad(name, CHAT),
  tools: (name) => fullLoad(name, TOOLS),
  'anthropic-chat': (name) => fullLoad(name, CHAT, MODELS.anthropic),
  'anthropic-tools': (name) => fullLoad(name, TOOLS, MODELS.anthropic),
  'gemini-chat': (name) => fullLoad(name, CHAT, MODELS.gemini),
  'gemini-tools': (name) => fullLoad(name, TOOLS, MODELS.gemini),
  paced,
  crowd,
  stored,
  start,
  waiting,
};

function fullLoad(name: string, shape: Shape, model?: string): AsyncGenerator<Row> {
  return contest(name, {
    model,
    servers: model ? ['keelson', 'ai-sdk'] : undefined,
    async prepare(contender) {
      const play = clientsOf(() => contender.endpoint, shape);
      await play(options.warmUp);
      return async () => {
        // Pools have closed their idle connections since the last round.
        await play(LEAD_IN_SECONDS);
        const { result: turns, cpuMs, nodeMs, storeMs, wallMs } = await contender.measure(() => play(options.seconds));
        return {
          'turns/CPU-s': (turns.length * 1000) / cpuMs,
          'Node ms/turn': nodeMs / turns.length,
          'Postgres ms/turn': storeMs / turns.length,
          'turns/s': (turns.length * 1000) / wallMs,
          'p99 ms': percentile(
            turns.map(({ ms }) => ms),
            0.99,
          ),
        };
      };
    },
  });
}

function warmUp({ endpoint }: Contender): Promise<unknown> {
  return inLanes(WARM_UP_TURNS, async () => (await openSession(endpoint))(CHAT));
}

/** Streams that begin at even steps within `rampMs`, and are all open at once. */
async function streams(contender: Contender, count: number, shape: Shape, rampMs: number) {
  const sessions = await inLanes(count, () => openSession(contender.endpoint));
  const { result, nodeMs, cpuMs, peakMb } = await contender.measure(() =>
    Promise.all(sessions.map((ask, i) => sleep((i * rampMs) / count).then(() => ask(shape)))),
  );
  const at = (share: number, field: keyof Turn) =>
    percentile(
      result.map((turn) => turn[field]),
      share,
    );
  return {
    complete: result.length,
    'CPU µs/token': (cpuMs * 1000) / (count * shape.tokens),
    'in Node': (nodeMs * 1000) / (count * shape.tokens),
    'first token p50 ms': at(0.5, 'firstTokenMs'),
    'first token p99 ms': at(0.99, 'firstTokenMs'),
    'slowest stream s': at(1, 'ms') / 1000,
    'peak MB': peakMb,
  };
}

/** 300 streams of 200 tokens, at 20 a second. */
function paced(name: string): AsyncGenerator<Row> {
  return contest(name, {
    async prepare(contender) {
      await warmUp(contender);
      // Once more in each round, which opens the pools' connections again.
      return () => warmUp(contender).then(() => streams(contender, 300, { tokens: 200, delay: 50 }, 3000));
    },
  });
}

/** 3,000 streams of 30 tokens, at 2 a second. Each round has a new process, since memory is seldom given back. */
function crowd(name: string): AsyncGenerator<Row> {
  return contest(name, {
    servers: ['keelson', 'relay'],
    prepare: async (contender) => async () => {
      await contender.start();
      await warmUp(contender);
      return streams(contender, scaled(3000), { tokens: 30, delay: 500 }, 6000);
    },
  });
}

/** What one long session adds to the tables and their indexes. That hardly varies, so there is one round. */
function stored(name: string): AsyncGenerator<Row> {
  return contest(name, {
    rounds: 1,
    async prepare(contender) {
      const size = async () => sum([...(await tableBytes(contender.databaseUrl)).values()]) / MB;
      const packedSize = () => query(contender.databaseUrl, 'VACUUM FULL').then(size);
      await warmUp(contender);
      return async () => {
        const before = await packedSize();
        const ask = await openSession(contender.endpoint);
        const ms: number[] = [];
        await contender.measure(async () => {
          while (ms.length < STORED_TURNS) ms.push((await ask(CHAT)).ms);
        });
        return {
          'stored MB': (await size()) - before,
          'vacuumed MB': (await packedSize()) - before,
          'turn 10 ms': median(ms.slice(5, 14)),
          'turn 200 ms': median(ms.slice(-9)),
        };
      };
    },
  });
}

/** On a database that has its tables already. */
function start(name: string): AsyncGenerator<Row> {
  return contest(name, {
    prepare: async (contender) => async () => {
      await contender.start();
      await sleep(IDLE_AFTER_MS);
      const idleMb = memoryMbOf([contender.server]);
      const began = performance.now();
      await (
        await openSession(contender.endpoint)
      )(CHAT);
      return { 'ready s': contender.readyMs / 1000, 'idle MB': idleMb, 'first turn ms': performance.now() - began };
    },
  });
}
