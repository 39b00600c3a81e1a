import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { globSync, readFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from '@jest/globals';
import { Client as McpClient, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { type Client, until } from './support/client.ts';
import { scratchFolder } from './support/processes.ts';
import { call, calling, gate } from './support/puppets.ts';
import { startWorld } from './support/world.ts';

const { api, llm, tool, replica, tenant, server } = await startWorld({
  config: `extensions = ["./agents.js"]\n[server]\npublic_url = "https://agents.example.com"\ncors_origins = ["https://app.example.com"]`,
  files: { 'agents.js': `export default { agents: [{ name: 'house', type: 'llm', model: 'scripted/demo' }] };` },
});
const ports = [server, await replica()].map(({ url }) => new URL(url).port);

const clients: McpClient[] = [];
afterAll(() => Promise.all(clients.map((client) => client.close())));

const YES = { action: 'accept', content: { approve: true } };

describe.each(['2025-11-25', '2026-07-28'])('a client of the revision %s', (revision) => {
  /** Each of its requests goes to the other replica than the one before. */
  async function connect(as: Client, elicit?: (params: any) => any, query = '') {
    const client = new McpClient(
      { name: 'test', version: '1' },
      {
        capabilities: elicit ? { elicitation: {} } : {},
        ...(revision > '2026' && { versionNegotiation: { mode: 'auto' } }),
      },
    );
    if (elicit) client.setRequestHandler('elicitation/create', ({ params }) => elicit(params));
    let sent = 0;
    const route = as.url === server.url ? ports : [new URL(as.url).port];
    await client.connect(
      new StreamableHTTPClientTransport(new URL(`${as.url}/api/v1/mcp${query}`), {
        requestInit: { headers: { authorization: `Bearer ${as.key}` } },
        fetch: (url, init) =>
          fetch(
            Object.assign(new URL(url), { port: route[init?.method === 'POST' ? sent++ % route.length : 0] }),
            init,
          ),
      }),
    );
    clients.push(client);
    expect(client.getNegotiatedProtocolVersion()).toBe(revision);
    return {
      names: async () => (await client.listTools()).tools.map(({ name }) => name),
      client,
      tools: async () => (await client.listTools()).tools,
      call: (name: string, args: object = { message: 'go' }, options = {}): Promise<any> =>
        client.callTool({ name, arguments: { ...args } }, options),
    };
  }

  async function refunder(needsApproval: unknown) {
    const refund = tool('refund', { needsApproval });
    return {
      refund,
      name: await api.agent(llm(calling(call('refund', { amount: 5 })), { tools: [refund], endUsers: true })),
    };
  }

  test("hears of a failed tool call once it has asked for log messages, and completes an artifact's name", async () => {
    const name = await api.agent(llm(calling(call('missing')), { outputArtifact: 'answer.txt' }));
    const { client, call: run } = await connect(api);
    const heard: any[] = [];
    client.setNotificationHandler('notifications/message', ({ params }) => void heard.push(params));
    const { sessionId } = (await run(name)).structuredContent;
    expect(heard).toEqual([]);
    if (revision < '2026') await client.setLoggingLevel('warning');
    const _meta = revision < '2026' ? undefined : { 'io.modelcontextprotocol/logLevel': 'warning' };
    await until(async () => (await client.callTool({ name, arguments: { message: 'go' }, _meta })) && heard.length);
    expect(heard[0]).toMatchObject({ level: 'warning', data: { tool: 'missing', code: 'unknown_tool' } });

    const [{ uriTemplate: uri }] = (await client.listResourceTemplates()).resourceTemplates;
    const request = {
      ref: { type: 'ref/resource' as const, uri },
      argument: { name: 'name', value: 'ans' },
      context: { arguments: { sessionId } },
    };
    expect((await client.complete(request)).completion.values).toEqual(['answer.txt']);
    expect((await (await connect(await tenant())).client.complete(request)).completion.values).toEqual([]);
  });

  test('calls an agent, hears its progress, and continues by the session id', async () => {
    const mind = ({ said, results }: any) =>
      results.length > 0 ? said.join('|') : call('calculator', { expression: '1+1' });
    const name = await api.agent(llm(mind, { tools: ['calculator'] }));
    const mcp = await connect(api);
    const progress: any[] = [];
    const first = await mcp.call(name, { message: 'one' }, { onprogress: (update: any) => progress.push(update) });
    const { sessionId } = first.structuredContent;
    expect(first.content.map(({ text }: any) => text)).toEqual(['one', expect.stringContaining(sessionId)]);
    expect(progress.map(({ message }) => message)).toContain(`${name} is calling calculator`);
    expect(progress.map((update) => update.progress)).toEqual(progress.map((_, index) => index + 1));
    expect((await mcp.call(name, { message: 'two', sessionId })).structuredContent.output).toBe('one|two');
    expect((await mcp.call(name, { message: 'new' })).structuredContent.output).toBe('new');
  });

  test("gets structured output under the agent's schema", async () => {
    const outputSchema = {
      type: 'object',
      properties: { score: { $ref: '#/$defs/score' } },
      $defs: { score: { type: 'number' } },
    };
    const name = await api.agent(llm(() => '{"score":7}', { outputSchema, description: 'Scores.' }));
    const mcp = await connect(api);
    expect((await mcp.tools()).find((listed) => listed.name === name)).toMatchObject({
      description: 'Scores.',
      outputSchema: { properties: { output: { $defs: outputSchema.$defs } } },
    });
    expect((await mcp.call(name)).structuredContent).toMatchObject({ status: 'completed', output: { score: 7 } });
  });

  test("reads the files that a result links to, which no one else can, and gets each agent's prompt", async () => {
    const name = await api.agent(
      llm(() => '# Plan', { outputArtifact: { name: 'a b/é.md', mimeType: 'text/markdown' }, endUsers: true }),
    );
    const ann = await connect(await api.token('ann'));
    const { uri } = (await ann.call(name)).content.at(-1);
    expect((await ann.client.readResource({ uri })).contents).toEqual([
      { uri, mimeType: 'text/markdown', text: '# Plan' },
    ]);
    for (const other of [await api.token('bob'), await tenant()])
      await expect((await connect(other)).client.readResource({ uri })).rejects.toThrow(/not found/i);
    expect((await ann.client.listPrompts()).prompts.map((prompt) => prompt.name)).toEqual(await ann.names());
    expect(JSON.stringify(await ann.client.getPrompt({ name, arguments: { message: 'Plan it' } }))).toContain(
      'Plan it',
    );
  });

  test('is told what is wrong with a call', async () => {
    const name = await api.agent(llm(() => call('echo', { message: 'again' }), { tools: ['echo'], maxSteps: 1 }));
    const mcp = await connect(api);
    await expect(mcp.call('nobody')).rejects.toMatchObject({ code: -32_602 });
    expect(await mcp.call(name, { message: 1 })).toMatchObject({
      isError: true,
      content: [{ text: expect.stringMatching(/^message: /) }],
    });
    expect(await mcp.call(name)).toMatchObject({ isError: true, structuredContent: { error: { code: 'max_steps' } } });
  });

  test.each([
    [YES, 1],
    [{ action: 'accept', content: { approve: false } }, 0],
    [{ action: 'decline' }, 0],
    [{ action: 'cancel' }, 0],
  ])('answers an approval with %j, and the tool runs %i times', async (reply, times) => {
    const { name, refund } = await refunder(true);
    const asked: string[] = [];
    const result = await (await connect(api, ({ message }) => asked.push(message) && reply)).call(name);
    expect(asked).toEqual(['Allow the call of "refund" with {"amount":5}?']);
    expect(result.structuredContent.status).toBe('completed');
    expect(refund.calls).toHaveLength(times);
  });

  test('answers several questions of one step, each in a form that fits its schema', async () => {
    const questions = {
      name: [undefined, { answer: 'Ann' }],
      age: [{ type: 'integer' }, { answer: 30 }],
      flat: [{ type: 'object', properties: { ok: { type: 'boolean' } } }, { ok: true }],
      nested: [{ type: 'array', items: { type: 'number' } }, { answer: '[1,2]' }],
      code: [{ type: 'string', pattern: '^a' }, { answer: 'b' }],
    } as Record<string, any[]>;
    const calls = Object.entries(questions).map(([question, [schema]]) => call('ask_user', { question, schema }));
    const name = await api.agent(llm(calling(...calls), { tools: ['ask_user'] }));
    const mcp = await connect(api, ({ message }) => ({ action: 'accept', content: questions[message]![1] }));
    expect((await mcp.call(name)).structuredContent.output).toMatch(
      /Ann.*30.*"ok":true.*\[1,2\].*does not fit the schema/,
    );
  });

  test('without elicitation, answers a question with its next message', async () => {
    const name = await api.agent(llm(calling(call('ask_user', { question: 'Who?' })), { tools: ['ask_user'] }));
    const mcp = await connect(api);
    const { content, structuredContent } = await mcp.call(name);
    expect(content[0].text).toMatch(/^Who\?/);
    const { sessionId } = structuredContent;
    expect((await mcp.call(name, { message: 'Ann', sessionId })).structuredContent.output).toContain('Ann');
  });

  test("puts a user's approval to an end user, and never one of staff's", async () => {
    const [own, staff] = [await refunder({ by: 'user' }), await refunder(true)];
    for (const mcp of [
      await connect(await api.token('ann'), () => YES),
      await connect(api, () => YES, '?userId=ann'),
    ]) {
      expect((await mcp.call(own.name)).structuredContent.output).toBe('got {"done":"refund"}');
      const run = (await mcp.call(staff.name)).structuredContent;
      expect(run.status).toBe('waiting');
      expect(staff.refund.calls).toEqual([]);
      await api.answer(run, { decision: 'approve' });
      expect((await mcp.call(staff.name, { invocationId: run.invocationId })).structuredContent.status).toBe(
        'completed',
      );
      staff.refund.calls.length = 0;
    }
  });

  test('cancels a call', async () => {
    const agent = llm(() => ['half', gate()]);
    const name = await api.agent(agent);
    const abort = new AbortController();
    const calling = (await connect(api)).call(name, { message: 'go' }, { signal: abort.signal }).catch(() => {});
    await until(() => agent.prompts.length);
    const [{ activeInvocationId }] = (await api.ok('GET', `/sessions?appName=${name}`)).items;
    abort.abort();
    await calling;
    expect((await api.reaches(activeInvocationId, 'cancelled')).status).toBe('cancelled');
  });

  test('is told how to rejoin a run whose server stops, and gets its answer from another', async () => {
    const held = gate();
    const agent = llm(() => [held, 'whole']);
    const name = await api.agent(agent);
    const stopping = await replica({ config: '[runtime]\nshutdown_grace_seconds = 0.1' });
    const pending = (await connect(api.on(stopping))).call(name);
    await until(() => agent.prompts.length);
    await stopping.stop();
    held.open();
    const invocationId = /"invocationId" (\S+)\./.exec((await pending).content[0].text)![1];
    expect((await (await connect(api)).call(name, { invocationId })).structuredContent.output).toBe('whole');
  });

  test("sees only what is its own, and another tenant's or user's ids lead nowhere", async () => {
    const [owner, stranger] = [await tenant(), await tenant()];
    const agent = llm(({ said }) => said.join('|'), { endUsers: true });
    for (const each of [owner, stranger]) await each.agent(agent, 'open');
    await owner.agent(
      llm(() => 'secret'),
      'closed',
    );
    const ann = await connect(await owner.token('ann'));
    expect(await (await connect(owner)).names()).toEqual(['closed', 'house', 'open']);
    expect(await ann.names()).toEqual(['open']);
    await expect(ann.call('closed')).rejects.toMatchObject({ code: -32_602 });

    const { sessionId, invocationId } = (await ann.call('open', { message: 'private' })).structuredContent;
    const others = [
      await connect(await owner.token('bob')),
      await connect(owner, undefined, '?userId=bob'),
      await connect(stranger),
    ];
    for (const other of others) {
      for (const args of [{ message: 'again', sessionId }, { invocationId }]) {
        expect(await other.call('open', args)).toMatchObject({
          isError: true,
          content: [{ text: expect.stringContaining('not_found') }],
        });
      }
    }
    expect(agent.prompts).toHaveLength(1);
  });
});

describe('over plain HTTP', () => {
  const accept = 'application/json, text/event-stream';

  /** `fetch` does not let a Host be set. */
  function forward(headers: object, method = 'POST') {
    return request(`${server.url}/api/v1/mcp`, { method, headers: { authorization: `Bearer ${api.key}`, ...headers } });
  }

  test.each([
    [{ host: 'other.example.com' }, 403],
    [{ origin: 'https://other.example.com' }, 403],
    [{ origin: 'http://localhost:1' }, 403],
    [{ origin: 'null' }, 403],
    [{ authorization: '' }, 401],
    [{ 'mcp-session-id': 'unknown' }, 404],
    [{ host: 'Agents.example.com' }, 200],
    [{ host: 'keelson:8080' }, 200],
    [{ origin: 'https://app.example.com' }, 200],
  ])('a request with %j gets %i', async (headers, status) => {
    const sent = forward({ accept, 'content-type': 'application/json', ...headers }).end(
      '{"jsonrpc":"2.0","id":1,"method":"ping"}',
    );
    const [response] = await once(sent, 'response');
    expect(response.resume().statusCode).toBe(status);
  });

  test('broken JSON is a parse error', async () => {
    expect(await api.send('POST', '/mcp', '{', { accept })).toMatchObject({
      status: 400,
      body: { error: { code: -32_700 } },
    });
  });

  test("a round's state serves only its holder, approves nothing of staff's, and may be repeated", async () => {
    const [pay, refund] = [tool('pay', { needsApproval: { by: 'user' } }), tool('refund', { needsApproval: true })];
    const name = await api.agent(llm(calling(call('pay'), call('refund')), { tools: [pay, refund], endUsers: true }));
    const _meta = {
      'io.modelcontextprotocol/protocolVersion': '2026-07-28',
      'io.modelcontextprotocol/clientCapabilities': { elicitation: {} },
    };
    async function round(as: Client, more: object) {
      const body = {
        jsonrpc: '2.0',
        id: 1,
        method: 'tools/call',
        params: { name, arguments: { message: 'go' }, _meta, ...more },
      };
      const headers = { accept, 'mcp-protocol-version': '2026-07-28', 'mcp-method': 'tools/call', 'mcp-name': name };
      return (await (await as.stream('POST', '/mcp', body, headers)).done).at(-1);
    }
    const ann = await api.token('ann');
    const { requestState, inputRequests } = (await round(ann, {})).result;
    expect(Object.keys(inputRequests)).toHaveLength(1);
    const pauses = (await api.ok('GET', '/pauses')).items.filter(({ appName }: any) => appName === name);
    const answered = { requestState, inputResponses: Object.fromEntries(pauses.map(({ id }: any) => [id, YES])) };
    for (const other of [await api.token('bob'), await tenant()])
      expect((await round(other, answered)).error.code).toBe(-32_602);
    expect(pay.calls).toEqual([]);
    for (const _ of [1, 2])
      expect((await round(ann, answered)).result.structuredContent).toMatchObject({
        status: 'waiting',
        pauses: [{ by: 'staff' }],
      });
    expect([pay.calls.length, refund.calls.length]).toEqual([1, 0]);
  });

  const BOTH = [
    'tools-list',
    'prompts-list',
    'resources-list',
    'completion-complete',
    'server-sse-multiple-streams',
    'dns-rebinding-protection',
  ];

  test.each([
    ['2025-11-25', [...BOTH, 'server-initialize', 'server-session-lifecycle', 'ping', 'logging-set-level']],
    [
      '2026-07-28',
      [
        ...BOTH,
        'server-stateless',
        'caching',
        'http-header-validation',
        'sep-2164-resource-not-found',
        'input-required-result-unsupported-methods',
      ],
    ],
  ])(
    'the conformance scenarios that need no fixtures pass for %s',
    async (revision, scenarios) => {
      await api.agent(llm(() => 'listed'));
      // The kit sends no credential.
      const proxy = createServer((incoming, outgoing) => {
        const sent = forward(incoming.headers, incoming.method).on('error', () => outgoing.destroy());
        sent.on('response', (response) => response.pipe(outgoing.writeHead(response.statusCode!, response.headers)));
        outgoing.on('close', () => sent.destroy());
        incoming.pipe(sent);
      });
      await once(proxy.listen(0, '127.0.0.1'), 'listening');
      const folder = scratchFolder();
      const kit = [
        '--import',
        './test/support/loopback-only.js',
        'node_modules/@modelcontextprotocol/conformance/dist/index.js',
      ];
      const url = `http://127.0.0.1:${(proxy.address() as any).port}/mcp`;
      const args = ['server', '--url', url, '--suite', 'all', '--spec-version', revision, '--output-dir', folder];
      await new Promise((resolve) => execFile(process.execPath, [...kit, ...args], { maxBuffer: 2 ** 26 }, resolve));
      proxy.close().closeAllConnections();

      const checks = globSync(join(folder, '**/checks.json')).flatMap((file) =>
        JSON.parse(readFileSync(file, 'utf8')).map((check: any) => ({
          ...check,
          scenario: /server-(.*)-\d{4}-\d\d-\d\dT/.exec(file.slice(folder.length))![1],
        })),
      );
      const ours = checks.filter(({ scenario }) => scenarios.includes(scenario));
      expect(new Set(ours.map(({ scenario }) => scenario))).toEqual(new Set(scenarios));
      // A few checks in these scenarios want a fixture all the same, and say so.
      const failed = ours.filter(
        ({ status, errorMessage }) => /FAILURE|WARNING/.test(status) && !errorMessage?.startsWith('Not testable'),
      );
      expect(failed).toEqual([]);
    },
    120_000,
  );
});
