import { expect, test } from '@jest/globals';
import { assertCanListen } from '../libs/store/postgres/migrate.ts';
import { until } from './support/client.ts';
import { call, calling, gate } from './support/puppets.ts';
import { runKeelson } from './support/server.ts';
import { createDatabase, createEmptyDatabase, query, startPgBouncer } from './support/services.ts';
import { startWorld } from './support/world.ts';

const directUrl = await createEmptyDatabase();
const pooler = await startPgBouncer(directUrl);
const configFor = (url: string) => `[database]\ndirect_url = "${url}"\n[runtime]\nlease_seconds = 2\n`;
const world = await startWorld({ databaseUrl: pooler.url, config: configFor(directUrl) });
const { llm, tool } = world;
const other = await world.replica({ args: ['serve', '--no-worker'] });

test.concurrent('runs, tasks on a worker, memory and erasure work through PgBouncer in transaction mode', async () => {
  const api = await world.tenant();
  const work = tool('work', { execution: 'worker' });
  const appName = await api.agent(llm(calling(call('work')), { tools: [work], memory: { recall: true } }));
  const runs = await Promise.all(
    Array.from({ length: 12 }, async (_, i) => {
      const client = i % 2 ? api : api.on(other);
      const run = await client.run(`s${i}`, 'parcel', { appName, userId: 'ann' });
      await client.ok('POST', `/sessions/s${i}/memory`);
      await client.ok('PUT', `/sessions/s${i}/artifacts/file`, 'bytes');
      return run.output;
    }),
  );
  expect(runs).toEqual(Array(12).fill('got {"done":"work"}'));
  expect(work.calls).toHaveLength(12);
  expect((await api.ok('GET', '/memory/entries?userId=ann')).items).toHaveLength(24);
  expect(await api.ok('DELETE', '/users/ann')).toEqual({ status: 'erased' });
  expect(await query(directUrl, 'SELECT FROM artifact_blobs UNION ALL SELECT FROM postings')).toEqual([]);
  expect(world.server.output() + other.output()).not.toMatch(/"level":(50|"error")/);
});

test.concurrent('another replica follows a run live, and cancels it', async () => {
  const { api } = world;
  const agent = llm(() => ['so far', gate()]);
  const stream = await api.sse(await api.session(agent));
  const follower = await api.on(other).stream('GET', `/runs/${stream.runId}/events`);
  // Deltas are not stored, so only LISTEN can have brought this.
  await until(() => follower.text === 'so far');
  await api.on(other).ok('POST', `/runs/${stream.runId}/cancel`);
  expect((await stream.done).at(-1)).toMatchObject({ status: 'cancelled' });
  await until(() => agent.prompts[0].isCut);
});

test.concurrent('a lease is renewed through the pooler, and taken over when its process dies', async () => {
  const { api } = world;
  const doomed = await world.replica({ args: ['serve', '--no-worker'] });
  const agent = llm(() => (agent.prompts.length === 1 ? gate() : 'taken over'));
  const { runId } = await api.on(doomed).sse(await api.session(agent));
  const expiry = async () =>
    (await query(directUrl, 'SELECT wake_at FROM session_heads WHERE run_id = $1', [runId]))[0].wake_at;
  const first = await expiry();
  await until(async () => agent.prompts.length > 0 && (await expiry()) > first);
  await doomed.kill();
  expect((await api.reaches(runId, 'completed')).output).toBe('taken over');
});

test.concurrent('a pooler without direct_url is refused by name, unless it keeps sessions', async () => {
  const { code, output } = await runKeelson({ databaseUrl: pooler.url });
  expect([code, output]).toEqual([1, expect.stringMatching(/pooler.*\[database\] direct_url/)]);
  await assertCanListen((await startPgBouncer(directUrl, 'session')).url);
});

test.concurrent('a direct_url that leads to another database is refused', async () => {
  const options = { databaseUrl: await createEmptyDatabase(), config: configFor(directUrl), args: ['migrate'] };
  expect(await runKeelson(options)).toEqual({ code: 1, output: expect.stringContaining('different databases') });
});

test.concurrent('a release does not start on a database that a later one has migrated', async () => {
  const databaseUrl = await createDatabase();
  await query(
    databaseUrl,
    "INSERT INTO _prisma_migrations (id, checksum, migration_name, finished_at) VALUES ('x', 'x', '9999_later', now())",
  );
  expect(await runKeelson({ databaseUrl })).toEqual({ code: 1, output: expect.stringMatching(/9999_later.*Upgrade/) });
});
