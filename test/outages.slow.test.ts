import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { afterAll, describe, expect, test } from '@jest/globals';
import { Redis } from 'ioredis';
import { typesOf, until } from './support/client.ts';
import { call, calling, gate } from './support/puppets.ts';
import { createDatabase, startPostgres, startRedis } from './support/services.ts';
import { startWorld } from './support/world.ts';

const readiness = async (url: string) => (await fetch(`${url}/readiness`)).text();

test('while Postgres is away, requests get 503 and no tool starts; then everything goes on', async () => {
  const postgres = await startPostgres();
  // However long Postgres takes to come back, the run stays where it is.
  const config = '[runtime]\nlease_seconds = 120';
  const { api, llm, tool, replica } = await startWorld({ databaseUrl: postgres.url, config });
  const other = api.on(await replica());
  const away = gate();
  const [before, after] = [tool('before', {}, () => away), tool('after', { execution: 'worker' })];
  const inline = tool('inline');
  const agents = [
    llm(calling(call('before')), { name: 'a', tools: [before] }),
    llm(({ results }) => (results.length ? 'done' : [away, call('after'), call('inline')]), {
      name: 'b',
      tools: [after, inline],
    }),
  ];
  const session = await api.session({ type: 'parallel', agents });
  const stream = await api.sse(session);
  await until(() => before.calls.length);
  await postgres.crash();
  away.open();
  for (const [method, path, body] of [
    ['POST', `/sessions/${session}/run`, { newMessage: 'x' }],
    ['GET', '/agents'],
    ['GET', '/sessions'],
  ] as const) {
    expect(await api.send(method, path, body)).toMatchObject({ status: 503, body: { code: 'unavailable' } });
  }
  expect(await readiness(api.url)).toContain('postgres');
  expect([after.calls, inline.calls]).toEqual([[], []]);

  await postgres.start();
  expect((await stream.done).at(-1).status).toBe('completed');
  expect(stream.events.filter((event) => event.errorCode)).toEqual([]);
  expect([before, after, inline].map((entry) => entry.calls.length)).toEqual([1, 1, 1]);
  expect(await readiness(api.url)).toBe('READY');

  // Deltas reach another replica only through the bus, so it has reconnected too.
  const live = await api.sse(await api.session(llm(() => ['live', gate()])));
  await (await other.stream('GET', `/runs/${live.runId}/events`)).waitFor('delta');
}, 60_000);

test('a task survives a flushed and a stopped Redis', async () => {
  const redis = await startRedis();
  const { api, llm, tool, replica } = await startWorld({
    redisUrl: redis.url,
    config: '[runtime]\nlease_seconds = 2',
    args: ['serve', '--no-worker'],
  });
  const job = tool('job', { execution: 'worker' });
  const session = await api.session(llm(calling(call('job')), { tools: [job] }));
  const flushed = await api.sse(session);
  const client = new Redis(redis.url);
  await until(async () => (await client.keys('*:tasks:wait')).length);
  await client.flushall();
  client.disconnect();
  await replica({ args: ['worker'] });
  expect((await flushed.done).at(-1).status).toBe('completed');

  await redis.crash();
  await until(async () => (await readiness(api.url)).includes('redis'));
  const stopped = await api.sse(session);
  await stopped.waitFor('tool.started');
  await redis.start();
  expect((await stopped.done).at(-1).status).toBe('completed');
  expect(job.calls).toHaveLength(2);
}, 60_000);

/** Passes connections on to Postgres, and breaks the one that next sends `marker`: before it arrives, or before its reply does. */
async function startBreaker(target: URL) {
  let plan: { marker: string; when: 'before' | 'after' } | undefined;
  const server = createServer((near) => {
    const far = connect(Number(target.port), target.hostname);
    let isDoomed = false;
    for (const socket of [near, far]) socket.on('error', () => {}).on('close', () => [near.destroy(), far.destroy()]);
    near.on('data', (bytes) => {
      const when = plan && bytes.includes(plan.marker) ? plan.when : undefined;
      if (when) [plan, isDoomed] = [undefined, true];
      if (when === 'before') near.destroy();
      else far.write(bytes);
    });
    // "Z" is ReadyForQuery, which follows the commit.
    far.on('data', (bytes) => (isDoomed ? bytes.includes('Z\0\0\0\x05') && near.destroy() : near.write(bytes)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterAll(() => void server.close());
  const url = new URL(target);
  url.port = String((server.address() as AddressInfo).port);
  return { url: url.href, breakAt: (next: typeof plan) => (plan = next), hasBroken: () => !plan };
}

const breaker = await startBreaker(new URL(await createDatabase()));
const broken = await startWorld({ databaseUrl: breaker.url });

describe.each(['before', 'after'] as const)('a connection that breaks %s a commit', (when) => {
  test.each(['run.started', 'tool.started', 'tool.result', 'run.finished'])(
    'of %s leaves each event stored once',
    async (marker) => {
      const { api, llm, tool } = broken;
      const charge = tool('charge');
      const session = await api.session(llm(calling(call('charge')), { tools: [charge] }));
      breaker.breakAt({ marker, when });
      expect((await api.run(session)).output).toBe('got {"done":"charge"}');
      expect(breaker.hasBroken()).toBe(true);
      const types = typesOf(await api.events(session)).filter((type) => type !== 'retry');
      expect(types).toEqual([
        'run.started',
        'message',
        'message',
        'tool.started',
        'tool.result',
        'message',
        'run.finished',
      ]);
      expect(charge.calls).toHaveLength(1);
    },
  );
});
