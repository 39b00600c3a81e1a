import { describe, expect, test } from '@jest/globals';
import { inputRequired } from '@modelcontextprotocol/server';
import { Client, until } from './support/client.ts';
import { startMcp } from './support/mcp-servers.ts';
import { call, calling, gate } from './support/puppets.ts';
import { startWorld } from './support/world.ts';

// Each of the puppets' calls counts 10 tokens in and 5 out, which at these prices is $0.02.
const CALL = 15;
const prices = '[prices."puppet/*"]\ninput = 1000\noutput = 2000\n';
const unpriced = '[providers.unpriced]\nkind = "openai-compatible"\nbase_url = "http://127.0.0.1:9/v1"\n';
const { server, admin, llm, tool, replica, puppets } = await startWorld({ config: prices + unpriced });
const second = await replica();

async function tenantWith(fields: object = {}, settings: object = {}) {
  const id = `t-${crypto.randomUUID().slice(0, 8)}`;
  const grants = { providers: ['*'], egress: [puppets.host] };
  const api = new Client(server.url, (await admin.ok('POST', '/tenants', { id, grants, ...fields })).apiKey);
  await api.ok('PATCH', '/settings', settings);
  return { id, api };
}

const start = (api: Client, session: string, fields: object = {}, headers = {}) =>
  api.fetch('POST', `/sessions/${session}/run`, { newMessage: 'go', ...fields }, headers);
const hello = (fields: object = {}) => llm(() => 'hello', { maxOutputTokens: 20, endUsers: true, ...fields });

describe('a budget', () => {
  test.concurrent('holds for 200 runs at once on two replicas, within one call for each', async () => {
    const { api } = await tenantWith({ budget: { tokensPerDay: 60 * CALL } });
    const agent = hello();
    const appName = await api.agent(agent);
    const outcomes = await Promise.all(
      Array.from({ length: 200 }, async (_, i) => {
        const reply = await start(i % 2 ? api : api.on(second), `s${i}`, { appName, userId: `u${i}` });
        const body: any = await reply.json();
        return body.code ?? body.error?.code ?? body.status;
      }),
    );
    expect(agent.prompts.length).toBeGreaterThanOrEqual(60);
    expect(agent.prompts.length).toBeLessThanOrEqual(62);
    expect(new Set(outcomes)).toEqual(new Set(['completed', 'budget_exceeded']));
    expect(outcomes.filter((outcome) => outcome === 'completed')).toHaveLength(agent.prompts.length);
    await api.on(second).ok('GET', '/usage');
    expect((await api.ok('GET', '/usage')).spent.tokensToday).toBe(agent.prompts.length * CALL);
  });

  test.concurrent('refuses a run with 429 until it is renewed or raised, but finds a repeated request', async () => {
    const { id, api } = await tenantWith({ budget: { costPerMonth: 0.02 } });
    const session = await api.session(hello());
    const first: any = await (await start(api, session, {}, { 'idempotency-key': 'one' })).json();
    const refused = await start(api, session, {}, { 'idempotency-key': 'two' });
    expect([refused.status, await refused.json()]).toMatchObject([429, { code: 'budget_exceeded' }]);
    const renewal = new Date(Date.now() + Number(refused.headers.get('retry-after')) * 1000);
    expect([renewal.getUTCDate(), renewal.getUTCHours()]).toEqual([1, 0]);
    const repeat = await start(api, session, {}, { 'idempotency-key': 'one' });
    expect(await repeat.json()).toMatchObject({ invocationId: first.invocationId, status: 'completed' });

    await admin.ok('PATCH', `/tenants/${id}`, { budget: { costPerMonth: null } });
    expect((await api.run(session)).status).toBe('completed');
  });

  test.concurrent("of one user leaves another's alone", async () => {
    const { api } = await tenantWith({}, { userBudget: { tokensPerDay: CALL } });
    const appName = await api.agent(hello());
    const statusOf = async (userId: string, session: string) => (await start(api, session, { appName, userId })).status;
    expect([await statusOf('ann', 'a1'), await statusOf('ann', 'a2'), await statusOf('bob', 'b1')]).toEqual([
      200, 429, 200,
    ]);
  });

  test.concurrent('of a run stops its loop, counts across a pause and a replica, and leaves the next run whole', async () => {
    const { api } = await tenantWith({}, { runBudget: { tokens: 3 * CALL } });
    const tools = [tool('look', { readOnly: true }), tool('pay', { needsApproval: true })];
    const agent = llm(({ messages }) => call(messages.length === 3 ? 'pay' : 'look'), { tools });
    const session = await api.session(agent);
    const waiting = await api.run(session);
    await api.ok('GET', '/usage');
    const { body: ended } = await api.on(second).answer(waiting, { decision: 'approve' });
    expect(ended).toMatchObject({ status: 'failed', error: { code: 'budget_exceeded' } });
    expect(agent.prompts).toHaveLength(3);
    await api.run(session);
    expect(agent.prompts).toHaveLength(6);
  });

  test.concurrent("pays for a router's choice", async () => {
    const { api } = await tenantWith({ budget: { tokensPerDay: CALL } });
    const agent = hello();
    const skills = [agent, hello()].map((chosen, i) => ({ id: `s${i}`, description: 'Greets.', agent: chosen }));
    const router = llm(() => call('use_skill', { skill: 's0' }), { type: 'router', skills });
    expect((await api.run(await api.session(router))).error).toMatchObject({ code: 'budget_exceeded' });
    expect([router.prompts.length, agent.prompts.length]).toEqual([1, 0]);
    expect((await api.ok('GET', '/usage?groupBy=model')).items).toMatchObject([{ model: router.model, calls: 1 }]);
  });

  test.concurrent.each([
    ['a tenant', { budget: { tokensPerDay: 2 * CALL } }, {}],
    ['a user', {}, { userBudget: { tokensPerDay: 2 * CALL } }],
    ['a run', {}, { runBudget: { tokens: 2 * CALL } }],
  ])("of %s pays for an MCP server's samples, and ends them", async (_whose, fields, settings) => {
    const sample = inputRequired.createMessage({
      messages: [{ role: 'user', content: { type: 'text', text: 'Seat?' } }],
      maxTokens: 10,
    });
    const site = await startMcp('2026', (mcp) =>
      mcp.registerTool('nag', {}, () => inputRequired({ inputRequests: { sample } })),
    );
    const { api } = await tenantWith({ ...fields, grants: { providers: ['*'], egress: [site.host] } }, settings);
    const tools = [{ type: 'mcp', name: 'desk', url: site.url, sampling: true }];
    const agent = llm(({ said }) => (said[0] === 'Seat?' ? 'A window.' : call('mcp_desk_nag')), { tools });
    expect((await api.run(await api.session(agent))).error).toMatchObject({ code: 'budget_exceeded' });
    expect(agent.prompts.map(({ said }) => said[0])).toEqual(['go', 'Seat?']);
    expect((await api.ok('GET', '/usage')).spent.tokensToday).toBe(2 * CALL);
  });

  test.concurrent('of dollars refuses a model without a price, and may fall back to one that has it', async () => {
    const { api } = await tenantWith({ budget: { costPerMonth: 5 } });
    const refused = await api.run(await api.session({ type: 'llm', model: 'unpriced/m' }));
    expect(refused.error).toMatchObject({
      code: 'price_unknown',
      message: expect.stringContaining('[prices."unpriced/m"]'),
    });
    const saved = await api.run(await api.session({ type: 'llm', model: 'unpriced/m', fallbacks: [hello().model] }));
    expect(saved.output).toBe('hello');
  });
});

describe('usage', () => {
  test.concurrent('is reported by day, agent, model and user, in pages', async () => {
    const { id, api } = await tenantWith();
    const [once, twice] = [hello(), llm(calling(call('echo', { message: 'x' })), { tools: ['echo'] })];
    await Promise.all([api.agent(once, 'once'), api.agent(twice, 'twice')]);
    await api.run('a', 'go', { appName: 'once', userId: 'ann' });
    await api.run('b', 'go', { appName: 'twice', userId: 'ann' });
    await api.run('c', 'go', { appName: 'twice', userId: 'bob' });
    const rowsOf = async (query: string) => (await api.ok('GET', `/usage?${query}`)).items;

    const total = { calls: 5, inputTokens: 50, outputTokens: 25, cacheReadTokens: 0, cost: 0.1, unpricedCalls: 0 };
    const day = new Date().toISOString().slice(0, 10);
    expect(await admin.ok('GET', `/tenants/${id}/usage`)).toMatchObject({ items: [{ day, ...total }], total });
    expect(await rowsOf('groupBy=agent,model')).toMatchObject([
      { agent: 'twice', model: twice.model, calls: 4 },
      { agent: 'once', model: once.model, calls: 1 },
    ]);
    expect(await rowsOf('groupBy=&userId=bob')).toMatchObject([{ calls: 2 }]);
    expect(await rowsOf('to=2020-01-01')).toEqual([]);
    const page = await api.ok('GET', '/usage?groupBy=user&limit=1');
    expect(page).toMatchObject({ items: [{ userId: 'ann', calls: 3 }], total });
    expect(await rowsOf(`groupBy=user&cursor=${page.nextCursor}`)).toMatchObject([{ userId: 'bob', calls: 2 }]);
    expect((await api.send('GET', '/usage?groupBy=colour')).status).toBe(400);
  });

  test.concurrent('counts summaries, and an estimate for a call that was cancelled', async () => {
    const { api } = await tenantWith();
    const cut = await api.sse(await api.session(llm(() => ['x'.repeat(400), gate()])));
    await cut.waitFor('delta');
    await api.ok('POST', `/runs/${cut.runId}/cancel`);
    expect((await api.ok('GET', '/usage')).total).toMatchObject({ calls: 1, outputTokens: 100 });

    const agent = hello({ compaction: { maxItems: 2 } });
    const session = await api.session(agent);
    for (let turn = 0; turn < 3; turn++) await api.run(session);
    expect(agent.prompts.length).toBeGreaterThan(3);
    expect((await api.ok('GET', '/usage')).total.calls).toBe(1 + agent.prompts.length);
  });
});

describe('a limit', () => {
  test.concurrent('on requests answers 429 with Retry-After, on every replica, to that tenant alone', async () => {
    const [{ id, api }, other] = await Promise.all([tenantWith(), tenantWith()]);
    await admin.ok('PATCH', `/tenants/${id}`, { limits: { requestsPerMinute: 2 } });
    const replies = [];
    for (let i = 0; i < 3; i++) replies.push(await api.fetch('GET', '/agents'));
    expect(replies.map(({ status }) => status)).toEqual([200, 200, 429]);
    expect(await replies[2].json()).toMatchObject({ code: 'rate_limited' });
    expect(Number(replies[2].headers.get('retry-after'))).toBeGreaterThan(10);
    // Alone, the second replica would serve two, and then never ask for more than half a minute's wait.
    let served = 0;
    await until(async () => {
      const { ok, headers } = await api.on(second).fetch('GET', '/agents');
      if (ok) served++;
      return !ok && (served < 2 || Number(headers.get('retry-after')) > 31);
    });
    expect((await other.api.fetch('GET', '/agents')).status).toBe(200);
  });

  test.concurrent("on an end user's requests covers a socket's frames, and spares other users", async () => {
    const { api } = await tenantWith({ limits: { userRequestsPerMinute: 3 } });
    const session = await api.session(hello());
    const socket = await (await api.token('ann')).socket(session);
    for (let i = 0; i < 4; i++) socket.send({ type: 'status', invocationId: 'none' });
    expect(await socket.next('error')).toMatchObject({ code: 'rate_limited' });
    socket.socket.close();
    expect((await (await api.token('bob')).fetch('GET', '/sessions')).status).toBe(200);
  });

  test.concurrent('on live runs counts all replicas, and not the runs that wait for a person', async () => {
    const { api } = await tenantWith({ limits: { liveRuns: 3 } });
    const paying = llm(calling(call('pay')), { tools: [tool('pay', { needsApproval: true })] });
    const asking = llm(calling(call('ask_user', { question: 'When?' })), { tools: ['ask_user'] });
    const [approval, question] = [await api.run(await api.session(paying)), await api.run(await api.session(asking))];
    expect([approval.status, question.status]).toEqual(['waiting', 'waiting']);
    const held = gate();
    const slow = { appName: await api.agent(llm(() => [held, 'done'])), userId: 'ann', background: true };
    const replies = await Promise.all(Array.from({ length: 8 }, (_, i) => start(api, `s${i}`, slow)));
    expect(replies.filter(({ ok }) => ok)).toHaveLength(3);
    expect(await replies.find(({ ok }) => !ok)!.json()).toMatchObject({ code: 'too_many_runs' });

    // A message would overtake the approval with a new run, and keeps none of its files.
    const newMessage = { parts: [{ inlineData: { mimeType: 'image/png', data: 'A'.repeat(80_000) } }] };
    expect((await start(api, approval.sessionId, { newMessage }, { 'idempotency-key': 'new' })).status).toBe(429);
    expect((await api.ok('GET', `/sessions/${approval.sessionId}/artifacts`)).items).toEqual([]);
    expect((await api.answer(approval, { decision: 'approve' })).body.status).toBe('completed');
    expect(await api.run(question.sessionId, 'Friday')).toMatchObject({
      invocationId: question.invocationId,
      output: expect.stringContaining('Friday'),
    });

    const quick = await api.session(hello());
    await until(async () => (await start(api.on(second), quick)).status === 429);
    held.open();
    await until(async () => (await start(api.on(second), quick)).ok);
  });
});

test.concurrent('suspending a tenant stops its runs and tasks on every replica, and keeps what waits for a person', async () => {
  const { id, api } = await tenantWith();
  const [talker, job] = [llm(() => ['so far', gate()]), tool('job', { execution: 'background' }, gate)];
  const talking = await api.on(second).sse(await api.session(talker));
  await api.run(await api.session(llm(calling(call('job')), { tools: [job] })));
  const waiting = await api.run(
    await api.session(llm(calling(call('pay')), { tools: [tool('pay', { needsApproval: true })] })),
  );
  await until(() => job.calls.length > 0 && talker.prompts.length > 0);

  await admin.ok('PATCH', `/tenants/${id}`, { suspended: true });
  await until(() => talker.prompts[0].isCut && job.calls[0].isCut);
  expect(await api.send('GET', '/agents')).toMatchObject({
    status: 403,
    body: { code: 'tenant_suspended', error: expect.stringContaining(id) },
  });

  await admin.ok('PATCH', `/tenants/${id}`, { suspended: false });
  await api.reaches(talking.runId, 'cancelled');
  expect((await api.answer(waiting, { decision: 'approve' })).body.status).toBe('completed');
});
