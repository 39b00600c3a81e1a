import { afterAll, describe, expect, test } from '@jest/globals';
import { build } from 'esbuild';
import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { deltaOf, EMPTY_CONVERSATION, fold, KeelsonClient, NetworkError } from '#client/index';
import { typesOf, until } from './support/client.ts';
import { startCuttingProxy } from './support/cutting-proxy.ts';
import { call, calling, gate } from './support/puppets.ts';
import { query as sql } from './support/services.ts';
import { startWorld } from './support/world.ts';

const { server, api, llm, tool, tenant, databaseUrl } = await startWorld();
const proxy = await startCuttingProxy(server.url);
afterAll(() => proxy.stop());

const clientOf = (options = {}) => new KeelsonClient({ url: server.url, apiKey: api.key, ...options });
const client = clientOf();
const all = (items: AsyncIterable<any>) => Array.fromAsync(items);
const textOf = (events: any[]) => events.map((event) => (event.type === 'delta' ? deltaOf(event).text : '')).join('');

describe.each(['sse', 'websocket'] as const)('over %s', (transport) => {
  const STREAM = /\/run\/(sse|ws)|\/resume/;

  test('the text is exact, at whichever byte the connection is cut', async () => {
    // Every byte is over 4,000 streams, which would take a tenth of the suite's time.
    const [STEP, WAVE] = process.env.KEELSON_TEST_EVERY_BYTE ? [1, 400] : [11, 110];
    let hold = gate();
    const appName = await api.agent(llm(() => ['é😀 ', hold, '語🎉']));
    const wereCut: boolean[] = [];
    while (!wereCut.includes(false) && wereCut.length * STEP < 5000) {
      // The readers of a wave send one idempotency key, so each has its own stream of the same live run.
      const { sessionId } = await client.sessions.create({ appName, userId: 'ann' });
      const plans = Array.from({ length: WAVE }, (_, index) => proxy.cutAfter((wereCut.length + index) * STEP, STREAM));
      let joined = 0;
      hold = gate();
      await client.runs.create(sessionId, { newMessage: 'go', background: true }, { idempotencyKey: 'wave' });
      const outcomes = await Promise.all(
        plans.map(async ({ url }) => {
          const run = await clientOf({ url, transport }).runs.start(
            sessionId,
            { newMessage: 'go' },
            { idempotencyKey: 'wave' },
          );
          const events = [];
          for await (const event of run) {
            events.push(event);
            if (event.type === 'delta' && event.offset === 0 && ++joined === WAVE) hold.open();
          }
          const { messages, drafts, status } = run.conversation;
          return [textOf(events), ...typesOf(events), ...[...messages, ...drafts].map(({ text }) => text), status].join(
            '|',
          );
        }),
      );
      expect([...new Set(outcomes)]).toEqual(['é😀 語🎉|run.started|message|run.finished|é😀 語🎉|completed']);
      expect((await client.runs.list({ sessionId })).items).toHaveLength(1);
      wereCut.push(...plans.map(({ wasCut }) => wasCut));
    }
    expect(wereCut.indexOf(false) * STEP).toBeGreaterThan(1500);
  }, 180_000);

  test.each([0, 200, 500])('an approval is given once, though its reply is cut at byte %d', async (bytes) => {
    const refund = tool('refund', { needsApproval: true }, (args) => args);
    const appName = await api.agent(llm(calling(call('refund', { amount: 5 })), { tools: [refund] }));
    const sessionId = `new/${crypto.randomUUID()} é`;
    const run = await client.runs.start(sessionId, { newMessage: 'go', appName, userId: 'ann' }, { transport });
    expect((await run.result()).status).toBe('waiting');
    const [pause] = run.conversation.pauses;
    expect(run.conversation.messages[0]!.toolCalls).toMatchObject([{ status: 'waiting', pause }]);

    const plan = proxy.cutAfter(bytes, STREAM);
    const answer = { pauseId: pause!.id, decision: 'approve' as const, args: { amount: 3 } };
    const events = await all(await clientOf({ url: plan.url, transport }).runs.resume(run.invocationId, [answer]));
    expect([plan.wasCut, refund.calls.length, events[0].type]).toEqual([true, 1, 'resume']);
    expect(fold(run.conversation, events)).toMatchObject({
      status: 'completed',
      pauses: [],
      messages: [
        { toolCalls: [{ status: 'completed', args: { amount: 3 }, result: { amount: 3 } }] },
        { text: expect.stringContaining('"result":{"amount":3}'), turnComplete: true },
      ],
    });
    await expect(client.runs.resume(run.invocationId, [answer], { transport })).rejects.toMatchObject({
      code: 'pause_closed',
    });
  });

  test('a refusal has its code, and an abort leaves the run going until it is cancelled', async () => {
    const start = (id: string, options = {}, signal?: AbortSignal) =>
      clientOf({ transport, ...options }).runs.start(id, { newMessage: 'go' }, { signal });
    const session = await api.session(llm(() => ['so far', gate()]));
    await expect(start('missing')).rejects.toMatchObject({
      code: 'not_found',
      status: 404,
      requestId: expect.any(String),
    });
    await expect(start(session, { apiKey: 'wrong' })).rejects.toMatchObject({ code: 'unauthorized', status: 401 });

    const leaving = new AbortController();
    const run = await start(session, {}, leaving.signal);
    const reading = all(run);
    await until(() => run.conversation.drafts[0]?.text === 'so far');
    leaving.abort();
    await expect(reading).rejects.toMatchObject({ name: 'AbortError' });
    expect((await client.runs.get(run.invocationId)).status).toBe('running');

    // A silent stream is opened anew, and asks for the credential each time.
    let opened = 0;
    const impatient = clientOf({ transport, silenceMs: 200, apiKey: () => (opened++, api.key) });
    await impatient.runs.get(run.invocationId);
    const again = await impatient.runs.follow(run.invocationId);
    const [events] = await Promise.all([all(again), until(() => opened > 4).then(() => again.cancel())]);
    expect(textOf(events)).toBe('so far');
    expect(again.conversation).toMatchObject({
      status: 'cancelled',
      messages: [{ status: 'interrupted', text: 'so far' }],
    });
  });
});

test('a session is followed across runs and a cut, and a background call gets its result', async () => {
  const hold = gate();
  const slow = tool('slow', { execution: 'background' }, () => hold.then(() => 'ready'));
  const first = calling(call('slow'));
  const session = await api.session(
    llm((prompt) => (prompt.said.length > 1 ? 'noted' : first(prompt)), { tools: [slow] }),
  );
  await client.runs.create(session, { newMessage: 'go', stateDelta: { topic: 'keels' } });
  const plan = proxy.cutAfter(1200, /events/);
  let conversation = EMPTY_CONVERSATION;
  const statuses = new Set<string>();
  for await (const event of clientOf({ url: plan.url }).sessions.follow(session)) {
    if (event.seq) expect(event.seq).toBe(conversation.seq + 1);
    conversation = fold(conversation, event);
    if (event.type === 'notification') await client.runs.create(session, { newMessage: 'and?', background: true });
    if (event.type !== 'run.finished') continue;
    if (conversation.messages.at(-2)!.text === 'and?') break;
    statuses.add(conversation.messages[1]!.toolCalls[0]!.status);
    hold.open();
  }
  expect([plan.wasCut, [...statuses][0]]).toEqual([true, 'background']);
  expect(conversation.state).toEqual({ topic: 'keels' });
  expect(conversation.messages[1]!.toolCalls).toMatchObject([{ status: 'completed', result: 'ready' }]);
  expect(conversation).toEqual(fold(EMPTY_CONVERSATION, await all(client.sessions.events(session, { limit: 3 }))));
});

test('sessions are searched and runs are listed, newest first, and a user sees only their own', async () => {
  const own = await tenant();
  const { sessions, runs } = clientOf({ apiKey: own.key });
  const appName = await own.agent(llm(() => 'ok', { endUsers: true }));
  const said = { one: 'Où est\n"C:\\users"\u0000 100%?', two: `Refund ${'x'.repeat(300)}`, three: 'Hello' };
  for (const [id, newMessage] of Object.entries(said))
    await runs.create(id, { newMessage, appName, userId: id === 'three' ? 'bob' : 'ann' });
  await sessions.create({ appName, userId: 'ann', sessionId: 'empty' });
  const found = async (query: string, from = sessions) =>
    (await all(from.list({ query, limit: 1 }))).map((s) => s.sessionId).join();
  expect(
    await Promise.all(['', 'OÙ EST', '%', '.*', '\\U', 'BOB', 'refund', 'EMP'].map((query) => found(query))),
  ).toEqual(['empty,three,two,one', 'one', 'one', '', 'one', 'three', 'two', 'empty']);

  const last = await runs.create('one', { newMessage: 'later', stateDelta: { time: 5 } });
  await runs.create('empty', { newMessage: 'At last' });
  expect(await found('at last')).toBe('empty');
  expect(await sessions.get('one')).toMatchObject({
    title: 'Où est "C:\\users" 100%?',
    updatedAt: expect.closeTo(last.events.at(-1)!.time, 0),
  });
  expect((await sessions.get('two')).title).toBe(said.two.slice(0, 120));

  const listed = async (query: object, from = runs) =>
    (await all(from.list({ limit: 2, ...query }))).map((r) => r.sessionId).join();
  const filters = [{}, { sessionId: 'one' }, { userId: 'bob' }, { status: 'failed' }, { appName: 'other' }];
  expect(await Promise.all(filters.map((filter) => listed(filter)))).toEqual([
    'empty,one,three,two,one',
    'one,one',
    'three',
    '',
    '',
  ]);
  const [newest] = (await runs.list({ sessionId: 'one', status: 'completed' })).items;
  expect(newest).toMatchObject({ invocationId: last.invocationId, appName, userId: 'ann' });
  expect(newest!.createdAt).toBeCloseTo(last.events[0]!.time, -1);

  const bob = clientOf({ apiKey: (await own.token('bob')).key });
  expect([
    await found('e', bob.sessions),
    await listed({}, bob.runs),
    await listed({ sessionId: 'one' }, bob.runs),
  ]).toEqual(['three', 'three', '']);
  await expect(bob.runs.list({ userId: 'ann' })).rejects.toMatchObject({ code: 'forbidden' });

  const untitled = 'SELECT FROM sessions WHERE app_name = $1 AND title IS NULL';
  await until(async () => (await sql(databaseUrl, untitled, [appName])).length === 0);
  expect([await found('OÙ EST'), await found('at LAST')]).toEqual(['one', 'empty']);
});

test('a run is listed under the status that it has, and under no other', async () => {
  const own = await tenant();
  const hold = gate();
  const [job, pay] = [
    tool('job', { execution: 'worker' }, () => hold),
    tool('pay', { needsApproval: true }, () => hold),
  ];
  const agents = {
    talks: llm(() => [hold, 'ok']),
    works: llm(calling(call('job')), { tools: [job] }),
    asks: llm(calling(call('pay')), { tools: [pay] }),
    fails: llm(() => 'ok', { instruction: '{{missing}}' }),
  };
  for (const [name, agent] of Object.entries(agents)) await own.agent(agent, name);
  const start = async (appName: string) =>
    (await own.run(appName, 'go', { appName, userId: 'ann', background: true })).invocationId;
  const [talks, queued, works, asks, fails] = await Array.fromAsync(
    ['talks', 'talks', 'works', 'asks', 'fails'],
    start,
  );
  async function listed() {
    const lists = ['queued', 'running', 'waiting', 'failed', 'cancelled', 'completed'].map(async (status) => {
      const { items } = await own.ok('GET', `/runs?status=${status}`);
      return items.length > 0 ? [[status, items.map((run) => run.invocationId)]] : [];
    });
    return Object.fromEntries((await Promise.all(lists)).flat());
  }
  const [waiting] = await Promise.all([own.reaches(asks, 'waiting'), own.reaches(fails, 'failed')]);
  // Once its session is let go, only the task shows that the run is at work.
  const isLetGo = 'SELECT FROM session_heads WHERE run_id = $1 AND wake_at IS NULL';
  await until(async () => (await sql(databaseUrl, isLetGo, [works])).length > 0);
  expect(await listed()).toEqual({ queued: [queued], running: [works, talks], waiting: [asks], failed: [fails] });

  const approved = own.answer(waiting, { decision: 'approve' });
  await Promise.all([until(() => pay.calls.length), own.ok('POST', `/runs/${talks}/cancel`)]);
  await own.reaches(queued, 'running');
  expect(await listed()).toEqual({ running: [asks, works, queued], failed: [fails], cancelled: [talks] });
  hold.open();
  await Promise.all([approved, own.reaches(works, 'completed'), own.reaches(queued, 'completed')]);
  expect(await listed()).toEqual({ completed: [asks, works, queued], failed: [fails], cancelled: [talks] });
});

test('5,000 events come in one page', async () => {
  const session = await api.session(llm(() => 'ok'));
  await sql(
    databaseUrl,
    `WITH head AS (
       UPDATE session_heads SET seq = 5001 WHERE session_key = (SELECT key FROM sessions WHERE id = $1) RETURNING *)
     INSERT INTO events SELECT tenant, session_key, 1, generate_series(1, seq), $2 FROM head`,
    [session, JSON.stringify({ type: 'state', author: 'user', runId: '', time: 1 })],
  );
  const { items, nextCursor } = await client.sessions.events(session);
  expect([items.length, items.at(-1)!.seq, nextCursor]).toEqual([5000, 5000, '5000']);
});

test('an artifact keeps its bytes and its type, and a write whose reply is lost is not repeated', async () => {
  const session = await api.session(llm(() => 'ok'));
  const content = new Blob([Uint8Array.of(0, 255, 128)], { type: 'image/png' });
  const lossy = clientOf({ url: proxy.cutAfter(0, /PUT/).url });
  await expect(lossy.artifacts.upload(session, 'a/b.png', content)).rejects.toBeInstanceOf(NetworkError);
  expect(await all(client.artifacts.versions(session, 'a/b.png'))).toMatchObject([
    { version: 1, mimeType: 'image/png' },
  ]);
  expect([...(await (await client.artifacts.download(session, 'a/b.png')).bytes())]).toEqual([0, 255, 128]);
  expect(() => client.artifacts.delete(session, '..')).toThrow('cannot be an id');
});

test('each route has a method, and each method a route', async () => {
  const OTHER_PROTOCOLS = /\/(a2a|ag-ui|chat|mcp|openai|oauth|\.well-known)(\/|$)/;
  // Browsers and the WebSocket transport open these.
  const NOT_FETCHED = /\/(downloads|run\/ws)$/;
  const { paths }: any = await (await fetch(`${server.url}/openapi.json`)).json();
  const routes = Object.entries<object>(paths)
    .filter(([path]) => path.startsWith('/api/v1/') && !OTHER_PROTOCOLS.test(path) && !NOT_FETCHED.test(path))
    .flatMap(([path, methods]) =>
      Object.keys(methods).map((method) => `${method.toUpperCase()} ${path.replaceAll(/{\w+}/g, 'x')}`),
    );

  const sent = new Set<string>();
  const recording = clientOf({
    fetch: async (url: string, { method }: RequestInit) => {
      sent.add(`${method} ${new URL(url).pathname}`);
      return Response.json({ code: 'recorded', error: '' }, { status: 400 });
    },
  });
  async function callAll(resource: any, isTop = true): Promise<void> {
    for (let kind = Object.getPrototypeOf(resource); kind !== Object.prototype; kind = Object.getPrototypeOf(kind)) {
      for (const name of Object.getOwnPropertyNames(kind).filter((key) => key !== 'constructor')) {
        const result = name === 'resume' ? resource.resume('x', []) : resource[name]('x', 'x', 'x');
        const request = result.next?.() ?? result;
        // What is no request is a further resource, such as a tenant's keys.
        if (request.then) await request.catch(() => {});
        else if (isTop) await callAll(result, false);
      }
    }
  }
  for (const resource of [recording, ...Object.values(recording)]) await callAll(resource);
  expect([...sent].toSorted()).toEqual(routes.toSorted());
  expect(Object.keys(recording).length).toBeGreaterThanOrEqual(readdirSync('libs/client/resources').length);
});

test('a bundle for a browser has no zod and nothing of Node', async () => {
  const { metafile } = await build({
    entryPoints: ['libs/client/index.ts'],
    bundle: true,
    platform: 'browser',
    format: 'esm',
    conditions: ['keelson-src'],
    write: false,
    metafile: true,
  });
  const packages = Object.keys(metafile.inputs).flatMap((file) => /node_modules\/([^/]+)/.exec(file)?.[1] ?? []);
  expect([...new Set(packages)]).toEqual(['eventsource-parser']);
});

test("the manual's example runs", async () => {
  expect(readFileSync('docs/client.md', 'utf8')).toContain(
    readFileSync('examples/client.ts', 'utf8').replace(/.*\n/, ''),
  );
  const env = { KEELSON_URL: server.url, KEELSON_API_KEY: api.key };
  const { stdout } = await promisify(execFile)(
    process.execPath,
    ['examples/client.ts', await api.agent(llm(() => ['4', '2']))],
    { env },
  );
  expect(stdout).toBe('42\ncompleted, 5 tokens\nuser: What is 6 * 7?\nmodel: 42\n404 not_found\n');
});
