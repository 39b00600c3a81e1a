import { SendMessageRequest, TaskState } from '@a2a-js/sdk';
import { ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory } from '@a2a-js/sdk/client';
import { describe, expect, test } from '@jest/globals';
import { v7 as timeOrderedId } from 'uuid';
import { a2aClient, answerOf, stateOf, userMessage } from './support/a2a-client.ts';
import { Client, until } from './support/client.ts';
import { startSite } from './support/loopback-site.ts';
import { call, calling, gate } from './support/puppets.ts';
import { query } from './support/services.ts';
import { startWorld } from './support/world.ts';

const config = `extensions = ["./code.js"]
[runtime]
lease_seconds = 1
[outbox]
retry_seconds = 0.05
timeout_seconds = 2
max_attempts = 4
[a2a]
root_agent = "front"
root_tenant = "shop"
`;
const code = `export default { functions: { signIn: { async run(context) {
  await context.ask({ kind: 'auth', message: 'Sign in \\0 \\ud800' });
  return { output: 'in' };
} }, report: { async run(context) {
  context.progress('half way');
  context.emit('artifact.part', { name: 'log.txt', mimeType: 'text/plain', text: 'one ', append: false, last: false });
  context.emit('artifact.part', { name: 'log.txt', mimeType: 'text/plain', text: 'two', append: true, last: true });
  await context.step('save', async (step) => {
    const file = await context.artifacts.load(context.session, 'in.csv');
    step.noteArtifact('out.csv', (await context.artifacts.save(context.session, 'out.csv', file)).version);
  });
  return { output: { got: context.request.parts } };
} } } };`;

const world = await startWorld({ config, files: { 'code.js': code } });
const { llm, tool, admin } = world;
const grants = { providers: ['*'], tools: ['*'], agents: ['*'], egress: ['127.0.0.1'] };
const api = new Client(world.server.url, (await admin.ok('POST', '/tenants', { id: 'shop', grants })).apiKey);
const replica = await world.replica();
const other = api.on(replica);

const echo = (fields = {}) => llm(({ said }) => `heard ${said.join('+')}`, fields);
const asking = (fields = {}) =>
  llm(calling(call('ask_user', { question: 'Which size?' })), { tools: ['ask_user'], ...fields });
const rpc = (agent: string, method: string, params: unknown, headers = {}) =>
  api.send('POST', `/agents/${agent}/a2a`, { jsonrpc: '2.0', id: 7, method, params }, headers);

test('tasks are listed by their last change, however long after their start that came', async () => {
  const name = await api.agent(echo());
  const { sessionId } = await api.ok('POST', '/sessions', { appName: name, userId: 'ann' });
  const [{ key }] = await query(world.databaseUrl, 'SELECT key FROM sessions WHERE id = $1', [sessionId]);
  const LENGTHS = [0, 1, 30, 59, 60, 61, 64, 70, 130, 200, 3000];
  const runs = Array.from({ length: 120 }, (_, i) => {
    const began = 1_700_000_000 + i * 7;
    const time = began + LENGTHS[(i * 5) % LENGTHS.length];
    return { id: timeOrderedId({ msecs: began * 1000 }), began, time, status: 'completed' };
  });
  await query(
    world.databaseUrl,
    `INSERT INTO runs (tenant, session_key, id, first_seq, changed_at, rare_status, late_at)
     SELECT 'shop', $1, id, 1, to_timestamp(began), NULL, NULL FROM json_to_recordset($2) AS run (id text, began integer)`,
    [key, JSON.stringify(runs)],
  );
  await query(world.databaseUrl, "SELECT journal_effects('shop', $1, $2)", [key, { statuses: runs }]);
  const newestFirst = runs.toSorted((a, b) => a.time - b.time || a.began - b.began).reverse();

  const a2a = await a2aClient(api, name);
  for (const [pageSize, since] of [
    [3, 0],
    [50, 1_700_000_500],
  ]) {
    const expected = newestFirst.filter(({ time }) => time >= since).map(({ id }) => id);
    const ids: string[] = [];
    for (let pageToken; pageToken !== '';) {
      const page = await a2a.list({ pageSize, pageToken, statusTimestampAfter: new Date(since * 1000).toISOString() });
      expect(page.totalSize).toBe(expected.length);
      ids.push(...page.tasks.map(({ id }) => id));
      pageToken = page.nextPageToken;
    }
    expect(ids).toEqual(expected);
  }
});

describe.each(['JSONRPC', 'HTTP+JSON'])('over %s', (binding) => {
  async function connect(definition: object) {
    const name = await api.agent(definition);
    return { name, here: await a2aClient(api, name, binding), there: await a2aClient(other, name, binding) };
  }

  test('a context is a conversation, whose tasks any process can get and list', async () => {
    const { here, there } = await connect(echo());
    const first = await here.send('one', { messageId: 'm1' });
    const second = await there.send('two', { contextId: first.contextId });
    const apart = await here.send('three');
    expect([first, second, apart].map(answerOf)).toEqual(['heard one', 'heard one+two', 'heard three']);
    expect(first.history).toMatchObject([{ messageId: 'm1', role: 'ROLE_USER', parts: [{ text: 'one' }] }]);
    expect(await there.get(first.id)).toEqual(first);
    expect((await there.get(first.id, 0)).history).toBeUndefined();
    expect((await api.ok('GET', `/runs/${first.id}`)).sessionId).toBe(first.contextId);

    const page = await there.list({ pageSize: 2 });
    expect(page).toMatchObject({ totalSize: 3, tasks: [{ id: apart.id, status: apart.status }, { id: second.id }] });
    expect(page.tasks[0].artifacts).toBeUndefined();
    const last = await there.list({ pageSize: 2, pageToken: page.nextPageToken, includeArtifacts: true });
    expect([last.tasks.map(answerOf), last.nextPageToken]).toEqual([['heard one'], '']);
    const queries = [
      { contextId: first.contextId },
      { status: 'TASK_STATE_FAILED' },
      { statusTimestampAfter: apart.status.timestamp },
    ];
    expect(await Promise.all(queries.map(async (filter) => (await here.list(filter)).totalSize))).toEqual([2, 0, 1]);
    await expect(here.cancel(first.id)).rejects.toMatchObject({ name: 'TaskNotCancelableError' });
    await expect(here.subscribe(first.id).done).rejects.toMatchObject({ name: 'UnsupportedOperationError' });
    await expect(here.send('more', { taskId: first.id })).rejects.toMatchObject({ name: 'UnsupportedOperationError' });
  });

  test('tokens stream as appends, and a second process joins in mid-answer and cancels', async () => {
    const [more, never] = [gate(), gate()];
    const speaker = llm(() => ['one ', more, 'two ', never]);
    const { here, there } = await connect(speaker);
    const stream = here.stream('go');
    await until(() => stream.text === 'one ');
    const { id } = stream.items[0].task;
    const joined = there.subscribe(id);
    await until(() => joined.text === 'one ');
    more.open();
    await until(() => joined.text === 'one two ');
    const cancelled = await there.cancel(id);
    await Promise.all([stream.done, joined.done]);
    expect([stateOf(cancelled), answerOf(cancelled), stream.text]).toEqual(['CANCELED', 'one two ', 'one two ']);
    expect([stream.states, joined.states]).toEqual([
      ['WORKING', 'CANCELED'],
      ['WORKING', 'CANCELED'],
    ]);
    expect(stream.items[2].artifactUpdate).toMatchObject({ append: true, artifact: { parts: [{ text: 'two ' }] } });
    await until(() => speaker.prompts[0].isCut);
  });

  test('a question is answered from a second process, while a subscriber waits', async () => {
    const { here, there } = await connect(asking());
    const asked = await here.send('a shirt');
    expect([stateOf(asked), asked.status.message.parts[0].text]).toEqual(['INPUT_REQUIRED', 'Which size?']);
    expect((await here.list({ status: 'TASK_STATE_INPUT_REQUIRED' })).tasks).toMatchObject([{ status: asked.status }]);
    expect((await here.list({ status: 'TASK_STATE_AUTH_REQUIRED' })).totalSize).toBe(0);
    const watching = here.subscribe(asked.id);
    await until(() => watching.items.length > 0);
    await expect(there.send('L', { taskId: asked.id, contextId: 'another' })).rejects.toThrow('another context');
    const answered = there.stream('L', { taskId: asked.id, messageId: 'm2' });
    await Promise.all([answered.done, watching.done]);
    expect([answered.states, answered.text]).toEqual([['WORKING', 'COMPLETED'], 'got {"answer":"L"}']);
    expect(watching.states).toEqual(['INPUT_REQUIRED', 'WORKING', 'COMPLETED']);
    const { history } = await here.get(asked.id);
    expect(history.map((said) => said.parts[0].text)).toEqual(['a shirt', 'Which size?', 'L']);
    expect(history[2].messageId).toBe('m2');
  });

  test("another tenant's, user's or agent's ids lead nowhere", async () => {
    const name = await api.agent(asking({ endUsers: true }));
    const stranger = await world.tenant();
    await stranger.agent(asking(), name);
    const ann = await a2aClient(await api.token('ann'), name, binding);
    const task = await ann.send('private');
    const bob = await a2aClient(await api.token('bob'), name, binding);
    const foreign = await a2aClient(stranger, name, binding);
    const sibling = await a2aClient(api, await api.agent(echo()), binding);
    const config = { tenant: '', taskId: task.id, id: 'x', pageSize: 0, pageToken: '' };
    for (const outsider of [bob, foreign, sibling]) {
      const attempts = await Promise.allSettled([
        outsider.get(task.id),
        outsider.cancel(task.id),
        outsider.subscribe(task.id).done,
        outsider.send('L', { taskId: task.id }),
        outsider.watch({ taskId: task.id, url: `http://${world.puppets.host}` }),
        outsider.client.getTaskPushNotificationConfig(config),
        outsider.client.listTaskPushNotificationConfig(config),
        outsider.client.deleteTaskPushNotificationConfig(config),
      ]);
      expect(attempts.map((attempt) => attempt.reason?.name)).toEqual(Array(8).fill('TaskNotFoundError'));
      expect((await outsider.list({ contextId: task.contextId })).totalSize).toBe(0);
    }
    for (const outsider of [bob, sibling])
      await expect(outsider.send('L', { contextId: task.contextId })).rejects.toThrow('cannot be used');
    await expect(bob.send('L', {}, {}, { userId: 'ann' })).rejects.toThrow('another user');
    expect((await foreign.send('mine', { contextId: task.contextId })).id).not.toBe(task.id);
    expect(await ann.get(task.id)).toEqual(task);
    expect((await rpc(name, 'GetTask', { id: task.id, tenant: 'default' })).body.error.code).toBe(-32602);
  });
});

describe('tasks', () => {
  test('a repeated message is answered once, and one id may serve different messages', async () => {
    const agent = echo();
    const a2a = await a2aClient(api, await api.agent(agent));
    const fields = { contextId: 'chosen', messageId: 'same' };
    const [first, again] = await Promise.all([a2a.send('one', fields), a2a.send('one', fields)]);
    expect([again, agent.prompts.length]).toEqual([first, 1]);
    expect(answerOf(await a2a.send('two', fields))).toBe('heard one+two');
  });

  test("a key's contexts have users of their own, unless it names one", async () => {
    const a2a = await a2aClient(api, await api.agent(echo()));
    const tasks = [await a2a.send('a'), await a2a.send('b'), await a2a.send('c', {}, {}, { userId: 'ann' })];
    const users = await Promise.all(
      tasks.map(async (task) => (await api.ok('GET', `/sessions/${task.contextId}`)).userId),
    );
    expect([new Set(users).size, users[2]]).toEqual([3, 'ann']);
  });

  test('a send can return at once, and one to a busy context is queued', async () => {
    const done = gate();
    const a2a = await a2aClient(api, await api.agent(llm(({ said }) => [done, said.at(-1)!])));
    const first = await a2a.send('one', {}, { returnImmediately: true });
    const second = a2a.stream('two', { contextId: first.contextId });
    await until(() => second.items.length > 0);
    expect((await a2a.list()).tasks.map(stateOf)).toEqual(['SUBMITTED', 'WORKING']);
    await expect(a2a.send('x', { taskId: first.id })).rejects.toThrow('not waiting');
    done.open();
    await second.done;
    expect([stateOf(first), second.states, second.text]).toEqual([
      'WORKING',
      ['SUBMITTED', 'WORKING', 'COMPLETED'],
      'two',
    ]);
  });

  test('approvals take a word or a list of answers, and staff approvals no end user', async () => {
    const [pay, ship] = [tool('pay', { needsApproval: true }), tool('ship', { needsApproval: { by: 'user' } })];
    const name = await api.agent(llm(calling(call('pay'), call('ship')), { tools: [pay, ship], endUsers: true }));
    const [ann, staff] = [await a2aClient(await api.token('ann'), name), await a2aClient(api, name)];
    const { id: taskId, status } = await ann.send('buy');
    await expect(ann.send('approve', { taskId })).rejects.toThrow('2 answers');
    const pauseId = status.message.parts[1].data.pauses.find((pause) => pause.by === 'user').id;
    expect(stateOf(await ann.send([{ data: { answers: [{ pauseId, decision: 'deny' }] } }], { taskId }))).toBe(
      'INPUT_REQUIRED',
    );
    await expect(ann.send('approve', { taskId })).rejects.toThrow('for staff');
    await expect(staff.send('maybe', { taskId })).rejects.toThrow('Reply "approve" or "deny"');
    expect([stateOf(await staff.send('Approve.', { taskId })), pay.calls.length, ship.calls.length]).toEqual([
      'COMPLETED',
      1,
      0,
    ]);
  });

  test('a sign-in is AUTH_REQUIRED, and any message goes on from it', async () => {
    const a2a = await a2aClient(api, await api.agent({ type: 'code', code: 'signIn' }));
    const task = await a2a.send('go');
    expect([stateOf(task), task.status.message.parts[0].text]).toEqual(['AUTH_REQUIRED', 'Sign in \0 \ud800']);
    expect((await a2a.list({ status: 'TASK_STATE_AUTH_REQUIRED' })).tasks).toMatchObject([{ id: task.id }]);
    expect((await a2a.list({ status: 'TASK_STATE_INPUT_REQUIRED' })).totalSize).toBe(0);
    expect(answerOf(await a2a.send('done', { taskId: task.id }))).toBe('in');
  });

  test('files and data go both ways, with progress and partial artifacts', async () => {
    const site = await startSite((_visit, response) => response.setHeader('content-type', 'text/csv').end('a,b'));
    const name = await api.agent({ type: 'code', code: 'report', endUsers: true });
    const parts = [{ url: site.url, filename: 'in.csv' }, { raw: 'aGk=', mediaType: 'image/png' }, { data: { n: 1 } }];
    const a2a = await a2aClient(api, name);
    const items = await a2a.stream(parts).done;
    expect(items[1].statusUpdate.status.message.parts).toEqual([{ text: 'half way' }]);
    expect(items[3].artifactUpdate).toMatchObject({ append: true, lastChunk: true, artifact: { name: 'log.txt' } });
    const { artifacts, history } = await a2a.get(items[0].task.id);
    const [log, file, answer] = artifacts.map((artifact) => artifact.parts[0]);
    expect([log.text, file.filename, file.mediaType, await (await fetch(file.url)).text()]).toEqual([
      'one two',
      'out.csv',
      'text/csv',
      'a,b',
    ]);
    expect(answer.data.got).toEqual([
      { fileData: { artifact: 'in.csv', version: 1, mimeType: 'text/csv' } },
      { inlineData: { mimeType: 'image/png', data: 'aGk=' } },
      { data: { n: 1 } },
    ]);
    expect(history[0].parts).toMatchObject([{ filename: 'in.csv' }, parts[1], parts[2]]);

    const ann = await a2aClient(await api.token('ann'), name);
    await expect(ann.send(parts)).rejects.toThrow('private address');
    expect(site.visits).toHaveLength(1);
  });

  test("a workflow's answer is its last; parallel branches and agent tools are not streamed", async () => {
    const helper = await api.agent(llm(() => 'private'));
    const first = llm(({ results }) => (results.length > 0 ? 'draft' : call(helper, { request: 'x' })), {
      name: 'first',
      tools: [{ type: 'agent', agent: helper }],
    });
    const fan = {
      name: 'fan',
      type: 'parallel',
      agents: [llm(() => 'left', { name: 'a' }), llm(() => 'right', { name: 'b' })],
    };
    const a2a = await a2aClient(api, await api.agent({ type: 'sequential', agents: [first, fan] }));
    const updates = (await a2a.stream('go').done).flatMap((item) => item.artifactUpdate ?? []);
    expect(updates.map((update) => update.artifact.parts[0].text ?? update.artifact.parts[0].data)).toEqual([
      'draft',
      { a: 'left', b: 'right' },
    ]);
    expect(updates.at(-1).lastChunk).toBe(true);
  });

  test('a router asks back in a plain message, rejects, and refuses what no skill takes', async () => {
    const replies = {
      vague: 'Which order?',
      track: call('use_skill', { skill: 'track' }),
      poem: call('reject_request', { reason: 'No poems.' }),
    };
    const skills = [{ id: 'track', description: 'Tracks.', inputModes: ['text/plain'], agent: llm(() => 'shipped') }];
    const a2a = await a2aClient(
      api,
      await api.agent(llm(({ said }) => replies[said.at(-1)!], { type: 'router', skills })),
    );
    const asked = await a2a.send('vague');
    expect(asked).toMatchObject({ role: 'ROLE_AGENT', parts: [{ text: 'Which order?' }] });
    expect(await a2a.stream('vague').done).toMatchObject([{ message: { parts: asked.parts } }]);
    const routed = a2a.stream('track', { contextId: asked.contextId });
    await routed.done;
    expect([routed.states, routed.text]).toEqual([['WORKING', 'COMPLETED'], 'shipped']);
    expect((await a2a.send('poem')).status).toMatchObject({
      state: 'TASK_STATE_REJECTED',
      message: { parts: [{ text: 'No poems.' }] },
    });
    await expect(a2a.send([{ raw: 'aGk=', mediaType: 'image/png' }])).rejects.toMatchObject({
      name: 'ContentTypeNotSupportedError',
    });
  });

  test('surfaces reach only a client that asks for A2UI, and its actions reach the model', async () => {
    const operations = [{ version: 'v0.9', deleteSurface: { surfaceId: 's' } }];
    const agent = llm(calling(call('draw')), { tools: [tool('draw', {}, () => ({ a2ui_operations: operations }))] });
    const name = await api.agent(agent);
    const renderer = await a2aClient(api, name, 'JSONRPC', {
      'a2a-extensions': 'https://a2ui.org/a2a-extension/a2ui/v0.9',
    });
    const drawn = await renderer.send([{ data: [{ action: { name: 'buy' } }], mediaType: 'application/a2ui+json' }]);
    expect(drawn.artifacts[0].parts).toMatchObject([{ data: operations, mediaType: 'application/a2ui+json' }]);
    expect(agent.prompts[0].said[0]).toContain('I acted on a surface: {"name":"buy"}');
    expect((await (await a2aClient(api, name)).send('go')).artifacts).toHaveLength(1);
  });
});

describe('cards and versions', () => {
  const card = (path: string, headers = {}) => fetch(`${api.url}${path}/.well-known/agent-card.json`, { headers });

  test('a card needs a credential unless it is public, and a private one looks like none', async () => {
    await api.agent(echo({ description: 'Greets.' }), 'front');
    const hidden = await Promise.all(
      ['shop/agents/front', 'shop/agents/none', 'none/agents/front'].map((path) => card(`/api/v1/public/${path}/a2a`)),
    );
    expect(new Set(await Promise.all(hidden.map(async (reply) => `${reply.status} ${await reply.text()}`))).size).toBe(
      1,
    );
    expect([hidden[0].status, (await card('')).status, (await card('/api/v1/agents/front/a2a')).status]).toEqual([
      404, 404, 401,
    ]);
    expect((await (await api.token('ann')).send('GET', '/agents/front/a2a/.well-known/agent-card.json')).status).toBe(
      403,
    );

    await api.agent(echo({ description: 'Greets.', publicCard: true }), 'front');
    const root = await card('');
    const shown: any = await root.json();
    expect(shown).toMatchObject({
      name: 'front',
      version: '2',
      skills: [{ id: 'front', description: 'Greets.' }],
      securityRequirements: [{ schemes: { bearer: {} } }],
    });
    expect(await (await card('/api/v1/public/shop/agents/front/a2a')).json()).toEqual(shown);
    expect((await card('', { 'if-none-match': root.headers.get('etag') })).status).toBe(304);
    expect(Date.parse(root.headers.get('last-modified')!)).toBeGreaterThan(0);
    expect(await (await card('', { 'a2a-version': '1.0' })).json()).not.toHaveProperty('url');
    expect((await fetch(shown.url, { method: 'POST', body: '{}' })).status).toBe(401);
  });

  test('a 0.3 client reads the card, streams, and gets notifications in its own form', async () => {
    const site = await startSite();
    const name = await api.agent(echo());
    const { supportedInterfaces: _new, ...legacy } = await api.ok(
      'GET',
      `/agents/${name}/a2a/.well-known/agent-card.json`,
    );
    const fetchImpl = (url: any, init?: any) =>
      fetch(url, { ...init, headers: { 'content-type': 'application/json', authorization: `Bearer ${api.key}` } });
    const options = { fetchImpl, legacyCompat: { enabled: true } };
    const factory = new ClientFactory({
      transports: [new JsonRpcTransportFactory(options)],
      cardResolver: new DefaultAgentCardResolver(options),
    });
    const client = await factory.createFromAgentCard(legacy);
    const request = SendMessageRequest.fromJSON({
      message: userMessage('old'),
      configuration: { taskPushNotificationConfig: { url: site.url } },
    });
    const items = await Array.fromAsync(client.sendMessageStream(request));
    expect([client.protocolVersion, items.at(-1)!.payload!.value.status.state]).toEqual([
      '0.3',
      TaskState.TASK_STATE_COMPLETED,
    ]);
    await until(() => site.visits.length === 2);
    expect(JSON.parse(site.visits[1].body)).toMatchObject({
      kind: 'task',
      status: { state: 'completed' },
      artifacts: [{ parts: [{ kind: 'text', text: 'heard old' }] }],
    });
  });

  test('bad requests get the codes that the specification gives them', async () => {
    const name = await api.agent(echo());
    const send = (said, fields = {}) => rpc(name, 'SendMessage', { message: userMessage(said, fields) });
    const replies = await Promise.all([
      api.send('POST', `/agents/${name}/a2a/`, '{"jsonrpc":'),
      api.send('POST', `/agents/${name}/a2a`, [1]),
      api.send('POST', `/agents/${name}/a2a`, 'hello', { 'content-type': 'text/plain' }),
      rpc(name, 'Dance', {}),
      rpc(name, 'GetTask', { id: 'x' }, { 'a2a-version': '2.0' }),
      rpc(name, 'GetTask', { id: 'nul\0' }),
      rpc(name, 'SendStreamingMessage', { message: userMessage('x', { taskId: 'none' }) }),
    ]);
    expect(replies.map(({ body }) => body.error.code)).toEqual([
      -32700, -32600, -32005, -32601, -32009, -32001, -32001,
    ]);
    const malformed = await Promise.all([
      ...[[], [{}], [null], [{ raw: '%%' }], [{ text: {} }], [{ url: 'file:///none' }]].map((parts) => send(parts)),
      ...[{ role: 'ROLE_AGENT' }, { messageId: '' }, { contextId: '\0' }].map((fields) => send('x', fields)),
      ...[
        { pageSize: 101 },
        { pageToken: '?' },
        { status: 'ODD' },
        { statusTimestampAfter: 'now' },
        { historyLength: -1 },
      ].map((filter) => rpc(name, 'ListTasks', filter)),
      rpc(name, 'SendMessage', {}),
      rpc(name, 'message/send', {}),
    ]);
    expect(malformed.map(({ body }) => [body.id, body.error?.code])).toEqual(malformed.map(() => [7, -32602]));
    expect((await api.ok('GET', `/sessions?appName=${name}`)).items).toEqual([]);
    expect(await api.send('GET', `/agents/${name}/a2a/tasks/none`)).toMatchObject({
      status: 404,
      body: { error: { details: [{ reason: 'TASK_NOT_FOUND' }] } },
    });
    expect(await api.send('POST', `/agents/${name}/a2a/message:send`, '{')).toMatchObject({
      status: 400,
      body: { error: { status: 'INVALID_ARGUMENT' } },
    });
  });
});

describe('push notifications', () => {
  const statesAt = (site) => site.visits.map(({ body }) => stateOf(JSON.parse(body).task));
  const rowsOf = (task) => query(world.databaseUrl, `SELECT * FROM outbox WHERE run_id = '${task.id}'`);

  test('each change arrives in order, after retries, with credentials that are never shown', async () => {
    const site = await startSite((_visit, response) => response.writeHead(site.visits.length <= 2 ? 503 : 200).end());
    const a2a = await a2aClient(api, await api.agent(asking()), 'HTTP+JSON');
    const receiver = {
      id: 'a/b',
      url: site.url,
      token: 'tok-1',
      authentication: { scheme: 'Bearer', credentials: 'cred-1' },
    };
    const task = await a2a.send('go', {}, { taskPushNotificationConfig: receiver });
    await until(() => site.visits.length === 4);
    await a2a.send('L', { taskId: task.id });
    await until(() => site.visits.length === 6);
    expect(statesAt(site)).toEqual(['WORKING', 'WORKING', 'WORKING', 'INPUT_REQUIRED', 'WORKING', 'COMPLETED']);
    expect(site.visits[5].headers).toMatchObject({
      authorization: 'Bearer cred-1',
      'x-a2a-notification-token': 'tok-1',
    });
    const shown = await a2a.client.getTaskPushNotificationConfig({ tenant: '', taskId: task.id, id: 'a/b' });
    expect(shown.url).toBe(site.url);
    expect(JSON.stringify([shown, await rowsOf(task)])).not.toMatch(/tok-1|cred-1/);
    await until(async () => (await rowsOf(task))[0].due_at === null);
    await api.ok('DELETE', `/sessions/${task.contextId}`);
    expect(await rowsOf(task)).toEqual([]);
  });

  test('a late receiver hears the end; a redirect is not followed, and is given up; a deleted one hears nothing', async () => {
    const [late, deleted] = [await startSite(), await startSite()];
    const moved = await startSite((_visit, response) => response.writeHead(307, { location: deleted.url }).end());
    const a2a = await a2aClient(api, await api.agent(asking()));
    const task = await a2a.send('go');
    const config = await a2a.watch({ taskId: task.id, url: deleted.url });
    await until(() => deleted.visits.length === 1);
    await a2a.client.deleteTaskPushNotificationConfig(config);
    await a2a.cancel(task.id);
    for (const { url } of [late, moved]) await a2a.watch({ taskId: task.id, url });
    await until(async () => (await rowsOf(task)).every((row) => row.due_at === null));
    expect([statesAt(late), moved.visits.length, statesAt(deleted)]).toEqual([['CANCELED'], 4, ['INPUT_REQUIRED']]);
  });

  test('an address that is not granted, or that an end user chose, is refused before the run starts', async () => {
    const site = await startSite();
    const agent = echo({ endUsers: true });
    const name = await api.agent(agent);
    await world.api.agent(agent, name);
    for (const caller of [world.api, await api.token('ann')]) {
      const a2a = await a2aClient(caller, name);
      await expect(a2a.send('go', {}, { taskPushNotificationConfig: { url: site.url } })).rejects.toThrow(
        'private address',
      );
    }
    expect([site.connections, agent.prompts.length]).toEqual([0, 0]);
  });

  test('after kill -9 of every process, the task is rejoined and its notifications arrive', async () => {
    const revived = gate();
    const site = await startSite((_visit, response) => revived.then(() => response.end()));
    const name = await api.agent(llm(() => ['half ', revived, 'whole']));
    const task = await (
      await a2aClient(api, name)
    ).send('go', {}, { returnImmediately: true, taskPushNotificationConfig: { url: site.url } });
    await until(() => site.visits.length > 0);
    await Promise.all([world.server.kill(), replica.kill()]);
    const before = site.visits.length;

    const rejoined = (await a2aClient(api.on(await world.replica()), name)).subscribe(task.id);
    await until(() => rejoined.text === 'half ');
    revived.open();
    await rejoined.done;
    expect([rejoined.states.at(-1), rejoined.text]).toEqual(['COMPLETED', 'half whole']);
    await until(() => statesAt(site).includes('COMPLETED'));
    expect(statesAt(site)[before]).toBe('WORKING');
  });
});
