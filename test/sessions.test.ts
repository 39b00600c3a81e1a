import { describe, expect, test } from '@jest/globals';
import { resultsOf, typesOf, until } from './support/client.ts';
import { call, calling, gate } from './support/puppets.ts';
import { query } from './support/services.ts';
import { startWorld } from './support/world.ts';

const { api, llm, tool, tenant, replica, databaseUrl } = await startWorld();
const other = api.on(await replica());

const parrot = (fields = {}) => llm(({ said }) => said.join('|'), fields);
const stateOf = async (session: string) => (await api.ok('GET', `/sessions/${session}`)).state;

describe('creating a session', () => {
  test('again changes nothing, also at once, and for another user or app is a conflict', async () => {
    const names = { appName: await api.agent(parrot()), userId: 'ann', sessionId: 'once' };
    const replies = await Promise.all(
      [api, other, api].map((client) => client.ok('POST', '/sessions', { ...names, state: { n: 1 } })),
    );
    expect(replies).toEqual([names, names, names]);
    await api.ok('POST', '/sessions', { ...names, state: { n: 2, 'app:n': 2 } });
    expect(await api.ok('GET', '/sessions/once')).toEqual({
      ...names,
      seq: 0,
      createdAt: expect.any(Number),
      updatedAt: expect.any(Number),
      state: { n: 1 },
    });
    const conflict = { status: 409, body: { code: 'session_conflict' } };
    for (const change of [{ userId: 'bob' }, { appName: await api.agent(parrot()) }]) {
      expect(await api.send('POST', '/sessions', { ...names, ...change })).toMatchObject(conflict);
      expect(await api.send('POST', '/sessions/once/run', { newMessage: 'hi', ...change })).toMatchObject(conflict);
    }
  });

  test('needs an agent that exists, and a user', async () => {
    expect(await api.send('POST', '/sessions', { appName: 'nobody', userId: 'ann' })).toEqual({
      status: 404,
      body: { code: 'not_found', error: 'There is no agent "nobody".' },
    });
    const { status, body } = await api.send('POST', '/sessions', { appName: await api.agent(parrot()) });
    expect([status, body.error]).toEqual([400, expect.stringMatching(/^userId: /)]);
  });

  test('happens with its first message, if that says whose it is', async () => {
    const appName = await api.agent(parrot());
    const { status, body } = await api.send('POST', '/sessions/implied/run', { newMessage: 'hi', appName });
    expect([status, body.error]).toEqual([404, expect.stringContaining('"userId"')]);
    expect((await api.run('implied', 'hi', { appName, userId: 'ann' })).output).toBe('hi');
  });
});

describe('lists', () => {
  test('of sessions are newest first, filtered, and paged without gap or repeat while sessions are added', async () => {
    const own = await tenant();
    for (const name of ['a', 'b']) await own.agent(parrot(), name);
    const add = (n: number) =>
      own.ok('POST', '/sessions', { sessionId: `s${n}`, appName: 'ab'[n % 2], userId: n < 2 ? 'ann' : 'bob' });
    const list = async (search: string) => {
      const { items, nextCursor } = await own.ok('GET', `/sessions?${search}`);
      return { ids: items.map((item) => item.sessionId).join(), nextCursor };
    };
    for (const n of [0, 1, 2, 3]) await add(n);
    const first = await list('limit=2');
    await add(4);
    expect(first.ids).toBe('s3,s2');
    expect(await list(`limit=2&cursor=${first.nextCursor}`)).toEqual({ ids: 's1,s0', nextCursor: null });
    expect((await list('appName=a')).ids).toBe('s4,s2,s0');
    expect((await list('appName=b&userId=ann')).ids).toBe('s1');
  });

  test('of events are paged by seq', async () => {
    const session = await api.session(parrot());
    await api.run(session);
    const page = async (search: string) => {
      const { items, nextCursor } = await api.ok('GET', `/sessions/${session}/events?${search}`);
      return [items.map((event) => event.seq), nextCursor];
    };
    expect(await page('limit=3')).toEqual([[1, 2, 3], '3']);
    expect(await page('limit=3&cursor=3')).toEqual([[4], null]);
    expect(await page('after=2')).toEqual([[3, 4], null]);
    expect(await page('after=99')).toEqual([[], null]);
  });
});

describe('state', () => {
  test("is the session's, one user's in one app, the app's, or one run's", async () => {
    const agent = llm(({ system }) => system, { instruction: '{{own?}} {{user:k?}} {{app:k?}} {{temp:k?}}.' });
    const appName = await api.agent(agent);
    const open = async (userId: string) => (await api.ok('POST', '/sessions', { appName, userId })).sessionId;
    const [first, second, bobs] = [await open('ann'), await open('ann'), await open('bob')];
    const stateDelta = { own: 's', 'user:k': 'u', 'app:k': 'a', 'temp:k': 't' };
    expect((await api.run(first, 'go', { stateDelta })).output).toBe('s u a t.');
    expect((await other.run(first)).output).toBe('s u a .');
    expect((await other.run(second)).output).toBe(' u a .');
    expect(await stateOf(first)).toEqual({ own: 's', 'user:k': 'u', 'app:k': 'a' });
    expect(await stateOf(bobs)).toEqual({ 'app:k': 'a' });
    expect(await stateOf(await api.session(agent))).toEqual({});
  });

  test('is changed by PATCH, key by key, as an event; null removes a key', async () => {
    const session = await api.session(parrot(), { state: { kept: 1, gone: 1, swapped: { a: 1 } } });
    const stateDelta = { gone: null, swapped: { b: 2 } };
    const expected = { kept: 1, swapped: { b: 2 } };
    expect((await api.ok('PATCH', `/sessions/${session}`, { stateDelta })).state).toEqual(expected);
    expect(await stateOf(session)).toEqual(expected);
    expect(await api.events(session)).toMatchObject([{ type: 'state', actions: { stateDelta } }]);
  });

  test("that is changed during a run, from two replicas at once, all reaches the run's next step", async () => {
    const held = gate();
    const wait = tool('wait', {}, () => held);
    const agent = llm(calling(call('wait')), { tools: [wait], instruction: '{{a?}}+{{b?}}' });
    const session = await api.session(agent);
    const running = api.run(session);
    await until(() => wait.calls.length);
    await Promise.all([
      api.ok('PATCH', `/sessions/${session}`, { stateDelta: { a: 1 } }),
      other.ok('PATCH', `/sessions/${session}`, { state: { b: 2 } }),
    ]);
    held.open();
    await running;
    expect(agent.prompts.map((prompt) => prompt.system)).toEqual(['+', '1+2']);
  });
});

test('a run that waits for a person still does after its state has changed', async () => {
  const session = await api.session(llm(calling(call('pay')), { tools: [tool('pay', { needsApproval: true })] }));
  const run = await api.run(session);
  await other.ok('PATCH', `/sessions/${session}`, { stateDelta: { a: 1 } });
  expect((await (await api.stream('GET', `/runs/${run.invocationId}/events`)).done).at(-1).type).toBe('run.waiting');
  expect((await api.answer(run, { decision: 'approve' })).body.status).toBe('completed');
});

test("deleting a session leaves no row of it, and keeps its user's state", async () => {
  const own = await tenant();
  const agent = llm(calling(call('job'), call('pay')), {
    tools: [tool('job', { execution: 'background' }), tool('pay', { needsApproval: true })],
  });
  const session = await own.session(agent, { state: { a: 1, 'user:b': 2 } });
  const run = await own.run(session);
  const [{ tenant: id }] = await query(databaseUrl, 'SELECT tenant FROM sessions WHERE id = $1', [session]);
  const follower = await own.stream('GET', `/sessions/${session}/events`);
  await own.ok('DELETE', `/sessions/${session}`);

  expect((await follower.done).at(-1).code).toBe('not_found');
  expect((await own.send('DELETE', `/sessions/${session}`)).status).toBe(404);
  expect((await own.answer(run, { decision: 'approve' })).status).toBe(404);
  for (const table of ['sessions', 'session_heads', 'events', 'runs', 'inbox', 'pauses', 'tasks'])
    expect(await query(databaseUrl, `SELECT * FROM ${table} WHERE tenant = $1`, [id])).toEqual([]);
  expect(await query(databaseUrl, 'SELECT name FROM state WHERE tenant = $1', [id])).toEqual([{ name: 'user:b' }]);
});

describe('a fork', () => {
  test("has the history and the session's state as of its seq, and then goes its own way", async () => {
    const session = await api.session(parrot({ outputKey: 'last' }), { state: { start: true } });
    const { events } = await api.run(session, 'one', { stateDelta: { n: 1, 'user:n': 1 } });
    await api.run(session, 'two', { stateDelta: { n: 2, 'user:n': 2, start: null } });
    const fork = await other.ok('POST', `/sessions/${session}/fork`, { seq: events.at(-1).seq });
    expect(fork.state).toEqual({ start: true, n: 1, last: 'one', 'user:n': 2 });
    expect((await api.run(fork.sessionId, 'other')).output).toBe('one|other');
    expect((await api.run(session, 'three')).output).toBe('one|two|three');

    await api.ok('DELETE', `/sessions/${session}`);
    const start = await api.ok('POST', `/sessions/${fork.sessionId}/fork`, { seq: 0 });
    expect([start.seq, start.state]).toEqual([0, { start: true, 'user:n': 2 }]);
  });

  test('at any event has no live run, open call, pause or task, and can go on', async () => {
    const own = await tenant();
    const [pay, job] = [tool('pay', { needsApproval: true }), tool('job', { execution: 'background' })];
    const inner = await own.agent(llm(calling(call('pay')), { tools: [pay] }), 'inner');
    const agent = llm(({ said }) => (said.includes('again') ? 'fine' : [call('job'), call(inner, { request: 'x' })]), {
      tools: [job, { type: 'agent', agent: inner }],
    });
    const session = await own.session({ type: 'sequential', agents: [{ name: 'outer', ...agent }] });
    const run = await own.run(session);
    await until(() => job.calls.length);
    for (const { seq } of await own.events(session)) {
      const { sessionId, activeInvocationId } = await own.ok('POST', `/sessions/${session}/fork`, { seq });
      expect(activeInvocationId).toBeUndefined();
      expect(typesOf(await own.events(sessionId)).at(-1)).toBe('run.finished');
      expect((await own.ok('GET', `/sessions/${sessionId}/tasks`)).items).toEqual([]);
      expect((await own.run(sessionId, 'again')).output).toBe('fine');
    }
    expect((await own.ok('GET', '/pauses')).items).toMatchObject([{ invocationId: run.invocationId }]);
    expect([pay.calls.length, job.calls.length]).toEqual([0, 1]);
  });

  test('is refused past the last event, and under an id that is taken', async () => {
    const session = await api.session(parrot());
    const fork = (body: object) => api.send('POST', `/sessions/${session}/fork`, body);
    expect(await fork({ seq: 1 })).toMatchObject({ status: 400, body: { details: { path: 'seq' } } });
    expect(await fork({ sessionId: session })).toMatchObject({ status: 409, body: { code: 'session_conflict' } });
  });
});

describe('odd but legal text', () => {
  const ODD = 'a\0b \ud800 \udfff \\u0000 \r\n\n\u2028 \ufeff\uffff 👩‍👧 \'); DROP TABLE events; -- $1 %s {{x}} "\\';

  test.each(['inline', 'worker'])('comes back as sent from a message, state and an %s call', async (execution) => {
    const value = { z: ODD, [ODD]: [ODD], a: 1 };
    const mirror = tool('mirror', { execution, needsApproval: true }, (args) => args);
    const agent = llm(({ results }) => (results.length > 0 ? ODD : call('mirror', value)), {
      tools: [mirror],
      instruction: '{{text}}',
      outputKey: 'answer',
    });
    const session = await api.session(agent, { state: { text: ODD, 'user:value': value } });
    const waiting = await api.run(session, ODD, { stateDelta: { 'app:value': value } });
    expect((await other.ok('GET', `/runs/${waiting.invocationId}`)).pauses[0].call.args).toEqual(value);
    expect((await other.answer(waiting, { decision: 'approve', reason: ODD })).body.output).toBe(ODD);
    // Providers refuse half of a surrogate pair, so the model alone gets U+FFFD for it.
    const sent = ODD.toWellFormed();
    expect(agent.prompts.at(-1)).toMatchObject({ system: sent, said: [sent], results: [JSON.stringify(value)] });

    const fork = await other.ok('POST', `/sessions/${session}/fork`);
    const events = await api.events(fork.sessionId);
    expect(events[1].content.parts).toEqual([{ text: ODD }]);
    expect(JSON.stringify(resultsOf(events)[0].response)).toBe(JSON.stringify(value));
    expect(fork.state).toEqual({ text: ODD, answer: ODD, 'user:value': value, 'app:value': value });
    expect((await api.ok('POST', `/sessions/${session}/memory`)).added).toBeGreaterThan(0);
  });

  test('comes back as sent in an error', async () => {
    const session = await api.session(llm(calling(call('pay')), { tools: [tool('pay', { needsApproval: true })] }));
    await other.answer(await api.run(session), { decision: 'deny', reason: ODD });
    expect((await api.events(session)).find((event) => event.errorCode).errorMessage).toContain(ODD);
  });

  test.each(['a/b', '100%', '%2F', 'a b?c#d;e&f+g', "'; --", '...', 'é👩', '字'.repeat(256)])(
    'works as an id: %#',
    async (id) => {
      await api.session(parrot(), { sessionId: id, userId: id, state: { [id]: 1, 'user:k': 2 } });
      const path = encodeURIComponent(id);
      expect((await other.run(id, 'hi')).output).toBe('hi');
      expect(await api.ok('GET', `/sessions/${path}`)).toMatchObject({ sessionId: id, userId: id, state: { [id]: 1 } });
      expect((await api.ok('GET', `/sessions?userId=${path}`)).items).toHaveLength(1);
      (await api.socket(path)).socket.close();
    },
  );

  test.each(['a\0b', '\ud800', 'a\nb', '', 'x'.repeat(257), '.', '..'])('is refused as an id: %#', async (id) => {
    const names = { appName: await api.agent(parrot()), userId: 'ann', sessionId: id };
    expect(await api.send('POST', '/sessions', names)).toMatchObject({
      status: 400,
      body: { code: 'invalid_request', details: { path: 'sessionId' } },
    });
  });
});
