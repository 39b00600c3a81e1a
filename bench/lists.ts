import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { a2aClient } from '../test/support/a2a-client.ts';
import { until } from '../test/support/client.ts';
import { query } from '../test/support/services.ts';
import { copySession, SESSIONS_A_USER } from './copies.ts';
import { median, rounded, type Row, shown } from './figures.ts';
import { AGENT, scriptOf } from './load.ts';
import { CHAT } from './model/script.ts';
import { scaled } from './options.ts';
import { openRig } from './rig.ts';

const TURNS = 3;
const PAGE = 50;
const REPEATS = 9;
const TITLES_MS = 180_000;

type Case = [name: string, count: () => Promise<number>, expected: number];

/** Lists and searches over 10,000 and then 100,000 sessions, which are copies of one that real turns made. */
export async function* lists(): AsyncGenerator<Row> {
  await using rig = await openRig();
  const { api, databaseUrl } = rig;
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
  const tasks = (filter: () => object) => async () => (await common.list({ pageSize: PAGE, ...filter() })).tasks.length;
  let pageToken = '';

  // The rare agent's session is the oldest, so to find it by walking back through the newest is the worst case.
  const cases: Case[] = [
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
    ['runs that are running', page('/runs', 'status=running'), 0],
    ['A2A ListTasks', tasks(() => ({})), PAGE],
    ['A2A ListTasks, second page', tasks(() => ({ pageToken })), PAGE],
    ['A2A ListTasks, a state that none has', tasks(() => ({ status: 'TASK_STATE_FAILED' })), 0],
    ['A2A ListTasks, rare agent', async () => (await rare.list({ pageSize: PAGE })).tasks.length, TURNS],
    ['usage by day', page('/usage'), SESSIONS_A_USER],
    ['usage by user', page('/usage', 'groupBy=user'), PAGE],
    ['usage of a user', page('/usage', 'userId=user7'), SESSIONS_A_USER],
  ];
  const beforeTitles: Case[] = [
    ['first search, many matches', page('/sessions', 'query=topic'), PAGE],
    ['first search, no match', page('/sessions', 'query=nowhere'), 0],
  ];

  const sizes = [1, 10].map((times) => times * Math.max(scaled(10_000), PAGE * SESSIONS_A_USER));
  const medians = new Map<string, number[]>();
  async function time([name, ask, expected]: Case, repeats: number): Promise<void> {
    const samples: number[] = [];
    while (samples.length < repeats) {
      const began = performance.now();
      assert.equal(await ask(), expected, name);
      samples.push(performance.now() - began);
    }
    medians.set(name, [...(medians.get(name) ?? []), median(samples)]);
  }
  const hasTitles = async () =>
    (await query(databaseUrl, 'SELECT FROM sessions WHERE title IS NULL LIMIT 1')).length === 0;
  for (const [step, size] of sizes.entries()) {
    await copySession(databaseUrl, 'common', sizes[step - 1] ?? 0, size);
    for (const each of beforeTitles) await time(each, 1);
    for (const deadline = Date.now() + TITLES_MS; !(await hasTitles()); await sleep(1000))
      assert.ok(Date.now() < deadline, 'The titles were not stored.');
    await query(databaseUrl, 'VACUUM ANALYZE sessions');
    pageToken = (await common.list({ pageSize: PAGE })).nextPageToken;
    for (const each of cases) await time(each, REPEATS);
  }
  const [small, large] = sizes.map((size) => `ms, ${shown(size)} sessions, ${shown(size * events)} events`);
  for (const [list, [first, second]] of medians)
    yield { list, [small]: shown(first), [large]: shown(second), growth: rounded(second / first, 1) };
}
