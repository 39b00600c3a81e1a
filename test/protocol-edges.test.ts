import { spawn } from 'node:child_process';
import { resolve } from 'node:path';
import { Readable, Writable } from 'node:stream';
import { ndJsonStream } from '@agentclientprotocol/sdk';
import { afterAll, describe, expect, test } from '@jest/globals';
import { Client as McpClient, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { DefaultChatTransport, readUIMessageStream } from 'ai';
import OpenAI from 'openai';
import { a2aClient, answerOf, stateOf, userMessage } from './support/a2a-client.ts';
import { openEditor } from './support/acp-editor.ts';
import { Frontend } from './support/ag-ui.ts';
import { Client, until } from './support/client.ts';
import { startSite } from './support/loopback-site.ts';
import { scratchFolder } from './support/processes.ts';
import { startWorld } from './support/world.ts';

const LINK = 'https://id.example.com/start';
const CODE = '1234-5678';
const code = `export default { functions: { signIn: { async run(context) {
  const schema = { type: 'string', pattern: '^[0-9-]+$' };
  return { output: 'in with ' + await context.ask({ kind: 'auth', message: 'Sign in.', url: '${LINK}', schema }) };
} } } };`;
const { server, admin, llm } = await startWorld({ config: 'extensions = ["./code.js"]', files: { 'code.js': code } });

const endings: (() => unknown)[] = [];
afterAll(() => Promise.all(endings.map((end) => end())));

const GO = [{ role: 'user' as const, content: 'go' }];
const UI_GO = [{ id: 'm1', role: 'user', parts: [{ type: 'text', text: 'go' }] }];

/** A tenant whose agent is "desk". */
async function tenantWith(id: string, agent: object) {
  const grants = { providers: ['*'], tools: ['*'], agents: ['*'], egress: [new URL(server.url).host] };
  const api = new Client(server.url, (await admin.ok('POST', '/tenants', { id, grants })).apiKey);
  await api.agent(agent, 'desk');
  return api;
}

const bearer = ({ key }: Client) => ({ authorization: `Bearer ${key}` });

async function mcpClient(api: Client, mode: any, elicit?: (form: any) => any) {
  const capabilities = elicit ? { elicitation: {} } : {};
  const client = new McpClient({ name: 'test', version: '1' }, { capabilities, versionNegotiation: { mode } });
  if (elicit) client.setRequestHandler('elicitation/create', ({ params }) => elicit(params));
  const url = new URL(`${api.url}/api/v1/mcp`);
  await client.connect(new StreamableHTTPClientTransport(url, { requestInit: { headers: bearer(api) } }));
  endings.push(() => client.close());
  return (args: object = { message: 'go' }): Promise<any> => client.callTool({ name: 'desk', arguments: { ...args } });
}

async function editorSession({ url, key }: Client, fill?: (form: any) => any) {
  const child = spawn(process.execPath, [resolve('bin/keelson.js'), 'acp', '--agent', 'desk'], {
    env: { HOME: scratchFolder(), KEELSON_URL: url, KEELSON_API_KEY: key },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  endings.push(() => child.stdin.end());
  return (
    await openEditor(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout) as any), fill)
  ).session();
}

/** The assistant's message after a request of useChat's. */
async function chat(api: Client, chatId: string, messages: any[]): Promise<any> {
  const transport = new DefaultChatTransport({ api: `${api.url}/api/v1/agents/desk/chat`, headers: bearer(api) });
  const stream = await transport.sendMessages({ chatId, messages, trigger: 'submit-message' } as any);
  return (await Array.fromAsync(readUIMessageStream({ stream, message: messages[1], terminateOnError: true }))).at(-1);
}

const signIn = await tenantWith('sign-in', { type: 'code', code: 'signIn' });
const SIGNED_IN = `in with ${CODE}`;
const WORDS = `Sign in.\n${LINK}`;

describe('a sign-in shows its link and takes its code', () => {
  test.concurrent.each(['JSONRPC', 'HTTP+JSON'])('over A2A by %s', async (binding) => {
    const client = await a2aClient(signIn, 'desk', binding);
    const task = await client.send('go');
    expect([stateOf(task), task.status.message.parts[0].text]).toEqual(['AUTH_REQUIRED', WORDS]);
    expect(answerOf(await client.send(CODE, { taskId: task.id }))).toBe(SIGNED_IN);
  });

  test.concurrent('over AG-UI', async () => {
    const page = new Frontend(signIn, 'desk');
    expect((await page.say('go')).outcome.interrupts).toMatchObject([
      { reason: 'auth_required', message: WORDS, metadata: { keelson: { url: LINK } } },
    ]);
    expect((await page.answer(CODE)).result).toBe(SIGNED_IN);
  });

  test.concurrent('over useChat', async () => {
    const asked = await chat(signIn, 'chat', UI_GO);
    const part = asked.parts.find(({ state }) => state === 'approval-requested');
    expect(part.approval.requestReason).toBe(WORDS);
    Object.assign(part, { state: 'approval-responded', approval: { ...part.approval, approved: true, reason: CODE } });
    expect((await chat(signIn, 'chat', [...UI_GO, asked])).parts.at(-1).text).toBe(SIGNED_IN);
  });

  test.concurrent("over OpenAI's API, in a session", async () => {
    const defaultHeaders = { 'x-session-id': 'completions' };
    const { chat: api } = new OpenAI({ baseURL: `${server.url}/api/v1/openai`, apiKey: signIn.key, defaultHeaders });
    const say = async (content: string) =>
      (await api.completions.create({ model: 'desk', messages: [{ role: 'user', content }] })).choices[0].message
        .content;
    expect([await say('go'), await say(CODE)]).toEqual([expect.stringContaining(WORDS), SIGNED_IN]);
  });

  const filling = ({ message }: any) => ({ action: 'accept', content: { answer: message === WORDS ? CODE : '0' } });

  test.concurrent.each(['legacy', 'auto'])('over MCP in the mode %s, with forms and without', async (mode) => {
    expect((await (await mcpClient(signIn, mode, filling))()).content[0].text).toBe(SIGNED_IN);
    const send = await mcpClient(signIn, mode);
    const { content, structuredContent } = await send();
    expect(content[0].text).toContain(WORDS);
    expect((await send({ message: CODE, sessionId: structuredContent.sessionId })).content[0].text).toBe(SIGNED_IN);
  });

  test.concurrent('over ACP, with forms and without', async () => {
    const [withForms, plain] = await Promise.all([editorSession(signIn, filling), editorSession(signIn)]);
    await Promise.all([withForms.prompt('go'), plain.prompt('go')]);
    await plain.prompt(CODE);
    expect([withForms.text(), plain.text()]).toEqual([SIGNED_IN, expect.stringMatching(`${WORDS}\\s*${SIGNED_IN}`)]);
  });

  test.concurrent.each(['a2a', 'ag-ui'])('from a remote agent over %s', async (protocol) => {
    const url = `${server.url}/api/v1/agents/desk/${protocol}`;
    const id = await signIn.session({ type: 'remote', protocol, url, headers: bearer(signIn) });
    const say = (newMessage: string) => signIn.ok('POST', `/sessions/${id}/run`, { newMessage });
    expect((await say('go')).pauses).toMatchObject([{ kind: 'auth', message: WORDS }]);
    expect((await say(CODE)).output).toBe(SIGNED_IN);
  });
});

test.concurrent("a remote A2A agent's plain 429 is a refusal, and no unknown outcome", async () => {
  const card = await signIn.ok('GET', '/agents/desk/a2a/.well-known/agent-card.json', undefined, {
    'a2a-version': '1.0',
  });
  const site = await startSite(({ method }, response) => {
    const supportedInterfaces = [{ ...card.supportedInterfaces[0], url: site.url }];
    if (method === 'GET') response.end(JSON.stringify({ ...card, supportedInterfaces }));
    else response.writeHead(429).end('Slow down');
  });
  const { apiKey } = await admin.ok('POST', '/tenants', { id: 'caller', grants: { egress: [site.host] } });
  const api = new Client(server.url, apiKey);
  const id = await api.session({ type: 'remote', protocol: 'a2a', url: site.url });
  const { error } = await api.ok('POST', `/sessions/${id}/run`, { newMessage: 'go' });
  expect(error).toMatchObject({ code: 'remote_error', message: expect.stringContaining('429') });
});

describe.each([
  { refusal: 'budget_exceeded', status: 429, change: { budget: { tokensPerDay: 1 } }, isRetried: false },
  { refusal: 'rate_limited', status: 429, change: { limits: { requestsPerMinute: 1 } }, isRetried: true },
  { refusal: 'tenant_suspended', status: 403, change: { suspended: true }, isRetried: false },
])('$refusal', ({ refusal, status, change, isRetried }) => {
  test.concurrent("reaches each protocol's official client in that protocol's shape", async () => {
    const id = refusal.replace('_', '-');
    const api = await tenantWith(
      id,
      llm(() => 'hi'),
    );
    const [rpc, rest, mcp] = await Promise.all([
      a2aClient(api, 'desk'),
      a2aClient(api, 'desk', 'HTTP+JSON'),
      mcpClient(api, 'auto'),
    ]);
    await admin.ok('PATCH', `/tenants/${id}`, change);
    const run = { appName: 'desk', userId: 'ann', newMessage: 'go' };
    const refuses = async () => (await api.send('POST', '/sessions/native/run', run)).body;
    await until(async () => (await refuses()).code === refusal);
    const words = (await refuses()).error.slice(0, 25);
    const waits = status === 429;

    let requests = 0;
    const openai = new OpenAI({
      baseURL: `${api.url}/api/v1/openai`,
      apiKey: api.key,
      maxRetries: 1,
      async fetch(url, init) {
        requests++;
        const response = await fetch(url, init);
        return new Response(response.body, {
          status: response.status,
          headers: [...response.headers, ['retry-after-ms', '1']],
        });
      },
    });
    const failure = await openai.chat.completions.create({ model: 'desk', messages: GO }).catch((error) => error);
    expect([failure.status, failure.code, failure.headers.has('retry-after'), requests]).toEqual([
      status,
      refusal.replace('budget_exceeded', 'insufficient_quota'),
      waits,
      isRetried ? 2 : 1,
    ]);

    const details = [
      { reason: refusal.toUpperCase() },
      ...(waits ? [{ retryDelay: expect.stringMatching(/^\d+s$/) }] : []),
    ];
    const params = { message: userMessage('go') };
    for (const [path, body, shape] of [
      ['', { jsonrpc: '2.0', id: 1, method: 'SendMessage', params }, { jsonrpc: '2.0', error: { data: details } }],
      ['/message:send', params, { error: { code: status, details } }],
    ] as const) {
      const reply = await api.fetch('POST', `/agents/desk/a2a${path}`, body, { 'a2a-version': '1.0' });
      expect([reply.status, reply.headers.has('retry-after'), await reply.json()]).toMatchObject([
        status,
        waits,
        shape,
      ]);
    }
    for (const client of [rpc, rest]) await expect(client.stream('go').done).rejects.toThrow(words);

    // A run is refused inside the call's stream, and a request before that.
    const told = await mcp().then(
      (result) => result._meta['keelson/error'],
      (error) => JSON.parse(error.data.text).error.data,
    );
    expect([told.code, told.retryAfterSeconds > 0]).toEqual([refusal, waits]);

    await expect(chat(api, 'chat', UI_GO)).rejects.toThrow(refusal);
    const input = { threadId: 'thread', runId: '1', messages: [{ id: '1', ...GO[0] }] };
    const reply = await api.fetch('POST', '/agents/desk/ag-ui', input);
    expect([reply.status, reply.headers.has('retry-after'), await reply.json()]).toMatchObject([
      status,
      waits,
      { code: refusal },
    ]);
  });
});
