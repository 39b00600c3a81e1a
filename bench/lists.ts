import assert from 'node:assert/strict';
import pg from 'pg';
import { a2aClient } from '../test/support/a2a-client.ts';
import { until } from '../test/support/client.ts';
import { query } from '../test/support/services.ts';
import { median, rounded, type Row, shown } from './figures.ts';
import { AGENT, scriptOf } from './load.ts';
import { CHAT } from './model/script.ts';
import { scaled } from './options.ts';
import { openRig, type Rig } from './rig.ts';

const TURNS = 3;
const SESSIONS_A_USER = 10;
const PAGE = 50;
const REPEATS = 9;
/** A run's id ends in the number of its copy. */
const ID_DIGITS = 6;

/** Lists and searches over 10,000 and then 100,000 sessions, which are copies of one that real turns made. */
export async function* lists(): AsyncGenerator<Row> {
  await using rig = await openRig();
  const { api } = rig;
  for (const appName of ['rare', 'common']) {
    await api.agent(AGENT, appName);
    const next = scriptOf(appName);
    for (let turn = 0; turn < TURNS; turn++) {
      const { question, answer } = next(CHAT);
      assert.equal((await api.run(appName, question, { appName, userId: appName })).output, answer);
    }
  }
  await until(async () => (await api.ok('GET', '/usage?agent=common')).items[0]?.calls === TURNS);
  const events = (await api.events('common')).length;
  const [common, rare] = [await a2aClient(api, 'common'), await a2aClient(api, 'rare')];
  const count = (path: string) => async () => (await api.ok('GET', path)).items.length;
  const page = (path: string, filter = '') => count(`${path}?limit=${PAGE}&${filter}`);

  // The rare agent's session is the oldest, so to find it by walking back through the newest is the worst case.
  const cases: [name: string, count: () => Promise<number>, expected: number][] = [
    ['sessions', page('/sessions'), PAGE],
    ['sessions of a user', page('/sessions', 'userId=user7'), SESSIONS_A_USER],
    ['sessions of a rare agent', page('/sessions', 'appName=rare'), 1],
    ['search, many matches', page('/sessions', 'query=topic'), PAGE],
    ['search, one old match', page('/sessions', 'query=rare'), 1],
    ['search, no match', page('/sessions', 'query=nowhere'), 0],
    ["a session's events", page('/sessions/copy77/events'), events],
    ['runs', page('/runs'), PAGE],
    ['runs of a session', page('/runs', 'sessionId=copy77'), TURNS],
    ['runs of a user', page('/runs', 'userId=user7'), SESSIONS_A_USER * TURNS],
    ['runs of a rare agent', page('/runs', 'appName=rare'), TURNS],
    ['runs of a status that none has', page('/runs', 'status=failed'), 0],
    ['A2A ListTasks', async () => (await common.list({ pageSize: PAGE })).tasks.length, PAGE],
    ['A2A ListTasks, rare agent', async () => (await rare.list({ pageSize: PAGE })).tasks.length, TURNS],
    ['usage by day', page('/usage'), SESSIONS_A_USER],
    ['usage by user', page('/usage', 'groupBy=user'), PAGE],
    ['usage of a user', page('/usage', 'userId=user7'), SESSIONS_A_USER],
  ];

  const sizes = [1, 10].map((times) => times * Math.max(scaled(10_000), PAGE * SESSIONS_A_USER));
  const medians = cases.map((): number[] => []);
  for (const [step, size] of sizes.entries()) {
    await copySession(rig, sizes[step - 1] ?? 0, size);
    for (const [index, [name, ask, expected]] of cases.entries()) {
      const samples: number[] = [];
      while (samples.length < REPEATS) {
        const began = performance.now();
        assert.equal(await ask(), expected, name);
        samples.push(performance.now() - began);
      }
      medians[index].push(median(samples));
    }
  }
  const [small, large] = sizes.map((size) => `ms, ${shown(size)} sessions, ${shown(size * events)} events`);
  for (const [index, [first, second]] of medians.entries())
    yield { list: cases[index][0], [small]: shown(first), [large]: shown(second), growth: rounded(second / first, 1) };
}

/** Makes the copies from `from` up to `to`. Each user has a session on each of ten days. */
async function copySession({ databaseUrl }: Rig, from: number, to: number): Promise<void> {
  const [{ key }] = await query(databaseUrl, `SELECT key FROM sessions WHERE id = 'common'`);
  const runs = await query(databaseUrl, `SELECT id FROM runs WHERE session_key = ${key}`);
  const suffix = `lpad(to_hex(n), ${ID_DIGITS}, '0')`;
  const withNewRunIds = (column: string) =>
    runs.reduce(
      (sql, { id }) =>
        `replace(${sql}, ${pg.escapeLiteral(id)}, ${pg.escapeLiteral(id.slice(0, -ID_DIGITS))} || ${suffix})`,
      column,
    );
  const copy = (table: string, where: string, changes: string) =>
    query(
      databaseUrl,
      `INSERT INTO ${table} SELECT copy.*
       FROM generate_series(${from}, ${to - 1}) n, ${table} t, jsonb_populate_record(t, jsonb_build_object(${changes})) copy
       WHERE t.tenant = 'bench' AND ${where} ORDER BY n`,
    );
  const newKey = `${key} + 1 + n`;
  const user = `'user_id', 'user' || n / ${SESSIONS_A_USER}`;
  const [ofSession, inCopy] = [`t.session_key = ${key}`, `'session_key', ${newKey}`];
  await Promise.all([
    copy(
      'sessions',
      `t.key = ${key}`,
      `'key', ${newKey}, 'id', 'copy' || n, ${user}, 'title', 'On the topic ' || md5(n::text)`,
    ),
    copy('session_heads', ofSession, inCopy),
    copy('events', ofSession, `${inCopy}, 'body', ${withNewRunIds('t.body')}`),
    copy(
      'runs',
      ofSession,
      `${inCopy}, 'id', ${withNewRunIds('t.id')}, 'changed_at', t.changed_at + n * interval '1 ms'`,
    ),
    copy('usage', `t.user_id = 'common'`, `${user}, 'day', t.day - n % ${SESSIONS_A_USER}`),
  ]);
  // The rows without a user are the tenant's totals.
  await query(
    databaseUrl,
    `DELETE FROM usage WHERE user_id = '';
     INSERT INTO usage SELECT tenant, '', day, agent, model, sum(calls), sum(input_tokens), sum(output_tokens),
       sum(cache_read_tokens), sum(cost), sum(unpriced_calls) FROM usage GROUP BY tenant, day, agent, model`,
  );
  await query(databaseUrl, 'VACUUM ANALYZE');
}
