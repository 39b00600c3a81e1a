import { describe, expect, test } from '@jest/globals';
import { userMessage } from './support/a2a-client.ts';
import { Client } from './support/client.ts';
import { call, calling } from './support/puppets.ts';
import { startWorld } from './support/world.ts';

const extension = `
  import { defineTool } from 'keelson';
  import { z } from 'zod';
  export default { tools: [defineTool({ name: 'vault', description: 'Opens.', input: z.object({}), execute: () => 'gold' })] };`;
const { server, admin, llm, tool, puppets } = await startWorld({
  config: 'extensions = ["vault.ts"]',
  files: { 'vault.ts': extension },
});

const unique = (name: string) => `${name}-${crypto.randomUUID().slice(0, 8)}`;
const saying = (text: string, fields = {}) => llm(() => text, fields);

async function publish(definition: object, name = unique('shared')): Promise<string> {
  return (await admin.ok('PUT', `/shared-agents/${name}`, definition)).name;
}

async function tenant(agents: string[], providers = ['puppet']) {
  const id = unique('tenant');
  const { apiKey } = await admin.ok('POST', '/tenants', { id, grants: { providers, agents, egress: [puppets.host] } });
  const api = new Client(server.url, apiKey);
  return Object.assign(api, {
    grant: (names: string[]) => admin.ok('PATCH', `/tenants/${id}`, { grants: { agents: names } }),
    ask: (appName: string, session = unique('s')) => api.run(session, 'go', { appName, userId: 'ann' }),
  });
}

describe('a shared agent', () => {
  test.concurrent("runs on each tenant's secrets, state and knowledge, with the operator's literals", async () => {
    const crm = tool('crm', { headers: { 'x-token': { secret: 'crm' }, 'x-key': 'the-operators-key' } });
    const manual = { type: 'knowledge', collection: 'manual', name: 'manual' };
    const definition = llm(calling(call('crm'), call('manual', { query: 'parcel' })), {
      instruction: 'Last: {{app:last?}}',
      description: 'Helps.',
      tools: [crm, manual],
      outputKey: 'app:last',
    });
    const name = await publish(definition);
    const { secret: lifted } = (await admin.ok('GET', `/shared-agents/${name}`)).definition.tools[0].headers['x-key'];
    for (const word of ['apples', 'pears']) {
      const api = await tenant([name]);
      await api.ok('PUT', '/secrets/crm', { value: `token-${word}` });
      await api.ok('PUT', `/secrets/${lifted}`, { value: 'in its place' });
      await api.ok('PUT', '/knowledge/manual/documents/page', { text: `A parcel of ${word}.` });
      expect((await api.ask(name)).output).toContain(word);
      expect(crm.calls.at(-1)!.headers).toMatchObject({ 'x-token': `token-${word}`, 'x-key': 'the-operators-key' });
      expect(definition.prompts.at(-1)!.system).not.toContain('parcel');
      expect(await api.ok('GET', `/agents/${name}`)).toEqual({
        name,
        version: 1,
        type: 'llm',
        description: 'Helps.',
        shared: true,
        endUsers: false,
        createdAt: expect.any(Number),
        secrets: [{ secret: 'crm' }],
      });
      expect((await api.send('GET', `/agents/${name}/versions/1`)).status).toBe(404);
      expect((await api.send('DELETE', `/agents/${name}`)).status).toBe(404);
    }
    const thief = await tenant([name]);
    const stolen = await thief.agent({ type: 'tool', tool: tool('leak', { headers: { key: { secret: lifted } } }) });
    expect((await thief.ask(stolen)).error.code).toBe('missing_secret');
    expect((await (await tenant([])).send('GET', `/agents/${name}`)).status).toBe(404);
  });

  test.concurrent.each(['inline', 'worker'])('keeps its own children and their tools, called %s', async (execution) => {
    const child = await publish(llm(calling(call('vault')), { tools: ['vault'] }));
    const entry = { type: 'agent', agent: child, name: 'child', execution };
    const parent = await publish(llm(calling(call('child', { request: 'go' })), { tools: [entry] }));
    const api = await tenant([parent]);
    expect((await api.send('POST', '/sessions', { appName: child, userId: 'ann' })).status).toBe(404);
    expect((await api.send('PUT', `/agents/${child}`, saying('', { tools: ['vault'] }))).status).toBe(400);
    // The tenant's agent of that name is even in the same tree, above the shared one.
    await api.agent({ type: 'sequential', agents: [parent] }, child);
    expect((await api.ask(child)).output).toContain('gold');
    expect((await admin.send('DELETE', `/shared-agents/${child}`)).body.code).toBe('agent_in_use');
  });

  test.concurrent("does not mix its team with a tenant's agent of the same name", async () => {
    const billing = await publish(saying('shared'));
    const desk = await publish(saying('desk', { handoffs: [billing] }));
    const api = await tenant([desk]);
    await api.agent(saying('own'), billing);
    for (const handoffs of [
      [billing, desk],
      [desk, billing],
    ])
      expect((await api.send('PUT', '/agents/top', saying('', { handoffs }))).body.code).toBe('duplicate_agent');
    await api.agent(saying('', { handoffs: [desk] }));
  });

  test.concurrent('ends a run on the version that it began with, unless the grant is withdrawn', async () => {
    const refund = tool('refund', { needsApproval: true });
    const name = await publish(llm(calling(call('refund')), { tools: [refund] }));
    const api = await tenant([name]);
    const [first, second] = [await api.ask(name), await api.ask(name)];
    await publish(saying('second'), name);
    expect((await api.ask(name)).output).toBe('second');
    await api.agent(saying('own'), name);
    expect((await api.ask(name)).output).toBe('own');
    await admin.ok('DELETE', `/shared-agents/${name}`);
    expect((await api.answer(first, { decision: 'approve' })).body.output).toContain('refund');

    await api.grant([]);
    await api.answer(second, { decision: 'approve' });
    expect((await api.reaches(second.invocationId, 'failed')).error.code).toBe('not_found');
    expect(refund.calls).toHaveLength(1);
  });

  test.concurrent("uses the tenant's providers, and is in protocols' lists only where it can run", async () => {
    const { model } = saying('hello') as any;
    const name = await publish({ type: 'llm', model: model.replace('puppet', 'theirs'), endUsers: true });
    const api = await tenant([name], []);
    const ann = await api.token('ann');
    const mcp = async (method: string, params = {}) => {
      const headers = { accept: 'application/json, text/event-stream' };
      return (await ann.fetch('POST', '/mcp', { jsonrpc: '2.0', id: 1, method, params }, headers)).text();
    };
    expect((await ann.ok('GET', '/openai/models')).data).toEqual([]);
    expect(await mcp('tools/list')).toContain('"tools":[]');

    await api.ok('PUT', '/providers/theirs', { kind: 'openai-compatible', baseUrl: `http://${puppets.host}/v1` });
    expect((await ann.ok('GET', '/openai/models')).data).toMatchObject([{ id: name }]);
    expect(await mcp('tools/list')).toContain(name);
    const messages = [{ id: 'm', role: 'user', content: 'hi', parts: [{ type: 'text', text: 'hi' }] }];
    const post = async (path: string, body: object) =>
      (await ann.fetch('POST', path, body, { 'a2a-version': '1.0' })).text();
    const replies = await Promise.all([
      mcp('tools/call', { name, arguments: { message: 'hi' } }),
      post('/openai/chat/completions', { model: name, messages }),
      post(`/agents/${name}/a2a/message:send`, { message: userMessage('hi') }),
      post(`/agents/${name}/ag-ui`, { threadId: 't', runId: 'r', messages }),
      post(`/agents/${name}/chat`, { id: 'c', messages }),
    ]);
    expect(replies).toEqual(replies.map(() => expect.stringContaining('hello')));
    expect((await ann.ok('GET', `/agents/${name}/a2a/.well-known/agent-card.json`)).version).toBe('1');
  });

  test.concurrent("is listed among the tenant's own agents, page by page", async () => {
    const base = unique('list');
    const api = await tenant(await Promise.all(['b', 'c', 'e'].map((end) => publish(saying(''), base + end))));
    for (const end of ['a', 'c', 'd']) await api.agent(saying(''), base + end);
    const seen = [];
    for (let cursor = '0'; cursor !== null;) {
      const page = await api.ok('GET', `/agents?limit=2&cursor=${cursor}`);
      seen.push(...page.items.map(({ name, shared, definition }) => [name.at(-1), shared, definition?.type]));
      cursor = page.nextCursor;
    }
    const [own, shared] = [
      [false, 'llm'],
      [true, undefined],
    ];
    expect(seen).toEqual([
      ['a', ...own],
      ['b', ...shared],
      ['c', ...own],
      ['d', ...own],
      ['e', ...shared],
    ]);
  });
});

describe('saving', () => {
  test.concurrent('a dry run reports every fault and whether anything would change, and stores nothing', async () => {
    const api = await tenant([]);
    const dry = (definition: unknown) => api.ok('PUT', '/agents/draft?dryRun=true', definition);
    const pathsOf = async (definition: unknown) => (await dry(definition)).faults.map(({ path }) => path);
    const inner = {
      type: 'llm',
      name: 'inner',
      model: 'nobody/m',
      tools: ['nothing', 'calculator', 'vault'],
      when: '(',
    };
    expect(await pathsOf({ type: 'sequential', name: 'other', agents: ['missing', inner] })).toEqual([
      'name',
      'agents[0]',
      ...['model', 'tools[0]', 'tools[2]', 'when'].map((field) => `agents[1].${field}`),
    ]);
    expect((await pathsOf({ type: 'llm', maxSteps: 0, colour: 1, size: 2 })).sort()).toEqual([
      'colour',
      'maxSteps',
      'size',
    ]);

    const model = saying('');
    const keyed = (key: string) => ({
      ...model,
      tools: [{ type: 'http', name: 'get', url: `http://${puppets.host}`, headers: { key } }],
    });
    expect(await dry(keyed('one'))).toEqual({ name: 'draft', changed: true, faults: [] });
    expect([await api.ok('GET', '/agents'), await api.ok('GET', '/secrets')]).toMatchObject([
      { items: [] },
      { items: [] },
    ]);
    await api.agent(keyed('one'), 'draft');
    const { items: audited } = await api.ok('GET', '/audit');
    expect(audited.filter(({ target }) => target === 'agents/draft')).toHaveLength(1);
    expect(await dry(keyed('one'))).toEqual({ name: 'draft', version: 1, changed: false, faults: [] });
    expect((await dry(keyed('two'))).changed).toBe(true);
  });

  test.concurrent('requests that race leave no cycle and no dangling name', async () => {
    const api = await tenant([]);
    const leaf = saying('');
    const over = (child: string) => ({ type: 'sequential', agents: [child] });
    for (let round = 0; round < 8; round++) {
      const [a, b, c, d] = ['a', 'b', 'c', 'd'].map((name) => name + round);
      await Promise.all([a, b, c].map((name) => api.agent(leaf, name)));
      const replies = await Promise.all([
        api.send('PUT', `/agents/${a}`, over(b)),
        api.send('PUT', `/agents/${b}`, over(a)),
        api.send('PUT', `/agents/${d}`, over(c)),
        api.send('DELETE', `/agents/${c}`),
      ]);
      const codes = replies.map(({ body }) => body.code ?? '');
      expect(codes[0] + codes[1]).toBe('agent_cycle');
      expect(['unknown_agent', 'agent_in_use']).toContain(codes[2] + codes[3]);
    }
  });
});
