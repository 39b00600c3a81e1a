import { expect, test } from '@jest/globals';
import pg from 'pg';
import { resultsOf, until } from './support/client.ts';
import { call, calling } from './support/puppets.ts';
import { query } from './support/services.ts';
import { startWorld } from './support/world.ts';

const { api, llm, tool, tenant, databaseUrl } = await startWorld();

const textsOf = (entries) => entries.map(({ content }) => content.parts[0].text);
const listed = async (client, query = '') => textsOf((await client.ok('GET', `/memory/entries?${query}`)).items);
const open = async (appName, userId) => (await api.ok('POST', '/sessions', { appName, userId })).sessionId;

/** Saves each message as a fact. */
const scribe = () =>
  api.agent(
    llm(({ said, results }) => (results.length > 0 ? 'ok' : call('save_memory', { text: said.at(-1) })), {
      tools: ['save_memory'],
    }),
  );

async function save(appName, userId, ...facts) {
  const session = await open(appName, userId);
  for (const fact of facts) await api.run(session, fact);
  return session;
}

test('a saved fact is kept once, is found from another session, and goes with its own', async () => {
  const appName = await scribe();
  const session = await save(appName, 'ann', 'Ann is allergic to peanuts', 'Ann is allergic to peanuts');
  await api.agent(llm(calling(call('load_memory', { query: 'peanut' })), { tools: ['load_memory'] }), appName);
  const load = async (userId) => resultsOf((await api.run(await open(appName, userId))).events)[0].response.memories;
  expect(textsOf(await load('ann'))).toEqual(['Ann is allergic to peanuts']);
  expect(await load('bob')).toEqual([]);
  await api.ok('DELETE', `/sessions/${session}`);
  expect(await load('ann')).toEqual([]);
});

test("entries are listed newest first, and deleted singly, by app, or all of a user's", async () => {
  const [first, second] = await Promise.all([scribe(), scribe()]);
  const sessionId = await save(first, 'cat', 'likes tea', 'likes jazz', 'likes rain');
  await save(second, 'cat', 'likes maps');
  await save(first, 'dan', 'likes golf');

  const page = await api.ok('GET', '/memory/entries?userId=cat&limit=2');
  expect(textsOf(page.items)).toEqual(['likes maps', 'likes rain']);
  expect(page.items[1]).toMatchObject({ appName: first, sessionId, author: 'save_memory' });
  expect(await listed(api, `userId=cat&cursor=${page.nextCursor}`)).toEqual(['likes jazz', 'likes tea']);

  await api.ok('DELETE', `/memory/entries/${page.items[1].id}`);
  const { memories } = await api.ok('GET', `/memory?appName=${first}&userId=cat&query=like`);
  expect(textsOf(memories)).toEqual(['likes jazz', 'likes tea']);
  expect(await api.ok('DELETE', `/memory?userId=cat&appName=${first}`)).toEqual({ deleted: 2 });
  await save(first, 'cat', 'likes snow');
  expect(await api.ok('DELETE', '/memory?userId=cat')).toEqual({ deleted: 2 });
  expect([await listed(api, 'userId=cat'), await listed(api, 'userId=dan')]).toEqual([[], ['likes golf']]);
  expect((await api.send('DELETE', '/memory')).status).toBe(400);
});

test("an end user lists and deletes only their own memory, and another tenant nobody's", async () => {
  const appName = await scribe();
  await save(appName, 'eve', 'of eve');
  await save(appName, 'fay', 'of fay');
  const [eve, other] = await Promise.all([api.token('eve'), tenant()]);
  const [{ id }] = (await api.ok('GET', '/memory/entries?userId=fay')).items;
  expect(await listed(eve)).toEqual(['of eve']);
  for (const [client, method, path, status] of [
    [eve, 'GET', '/memory/entries?userId=fay', 403],
    [eve, 'DELETE', '/memory?userId=fay', 403],
    [eve, 'DELETE', `/memory/entries/${id}`, 404],
    [other, 'DELETE', `/memory/entries/${id}`, 404],
    [api, 'DELETE', '/memory/entries/nonsense', 404],
  ]) {
    expect([path, (await client.send(method, path)).status]).toEqual([path, status]);
  }
  expect(await other.ok('DELETE', '/memory?userId=fay')).toEqual({ deleted: 0 });
  expect(await eve.ok('DELETE', '/memory')).toEqual({ deleted: 1 });
  expect(await listed(api, 'userId=fay')).toEqual(['of fay']);
});

test('nothing is remembered by default, until the session is added', async () => {
  const session = await api.session(
    llm(() => 'Noted.'),
    { userId: 'gus' },
  );
  await api.run(session, 'I keep bees');
  expect(await listed(api, 'userId=gus')).toEqual([]);
  expect(await api.ok('POST', `/sessions/${session}/memory`)).toEqual({ added: 2 });
  expect(await listed(api, 'userId=gus')).toEqual(['Noted.', 'I keep bees']);
});

test("indexed runs are recalled in the user's other sessions, and each prompt only grows at its end", async () => {
  const agent = llm(() => 'Noted.', { instruction: 'Help.', memory: { index: true, recall: true } });
  const appName = await api.agent(agent);
  const first = await open(appName, 'hal');
  await api.run(first, 'My parrot is called Kiwi');
  expect(await listed(api, 'userId=hal')).toHaveLength(2);
  await api.run(first, 'The parrot talks');
  expect(agent.prompts[1].said).toEqual(['My parrot is called Kiwi', 'The parrot talks']);

  const second = await open(appName, 'hal');
  await api.run(second, 'What do parrots eat?');
  await api.run(second, 'Thanks');
  const [asked, thanked] = agent.prompts.slice(2);
  expect(asked.system).toBe('Help.');
  expect(asked.said.join('\n')).toContain('user: "My parrot is called Kiwi"');
  expect(thanked.messages.slice(0, asked.messages.length)).toEqual(asked.messages);
});

test('a run whose process is lost before it is indexed is indexed by the next', async () => {
  const session = await open(await api.agent(llm(() => 'Noted.', { memory: { index: true } })), 'ida');
  const blocker = new pg.Client(databaseUrl);
  await blocker.connect();
  await blocker.query('BEGIN; LOCK memories');
  const { runId, done } = await api.sse(session, 'I keep bees');
  const waiting = `FROM pg_locks WHERE NOT granted AND pg_blocking_pids(pid) @> ARRAY[${blocker.processID}]`;
  await until(async () => (await query(databaseUrl, `SELECT ${waiting}`)).length);
  // As a crash leaves it: the entries are not stored, and the lease has run out.
  const lose = `UPDATE session_heads SET token = 'dead.1', wake_at = now() WHERE run_id = $1 RETURNING seq`;
  expect(await query(databaseUrl, lose, [runId])).toHaveLength(1);
  await query(databaseUrl, `SELECT pg_terminate_backend(pid) ${waiting}`);
  await blocker.end();
  expect((await done).at(-1).status).toBe('completed');
  expect(await listed(api, 'userId=ida')).toEqual(['Noted.', 'I keep bees']);
});

test('a run that is cancelled while it waits is indexed', async () => {
  const agent = llm(calling(call('pay')), { tools: [tool('pay', { needsApproval: true })], memory: { index: true } });
  const { invocationId } = await api.run(await open(await api.agent(agent), 'jo'), 'Pay the rent');
  await api.ok('POST', `/runs/${invocationId}/cancel`);
  await until(async () => (await api.ok('GET', `/runs/${invocationId}`)).status === 'cancelled');
  expect(await listed(api, 'userId=jo')).toEqual(['Pay the rent']);
});
