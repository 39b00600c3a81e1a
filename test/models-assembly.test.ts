import { generateKeyPairSync } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createAnthropic } from '@ai-sdk/anthropic';
import { afterAll, afterEach, describe, expect, jest, test } from '@jest/globals';
import { jwtVerify } from 'jose';
import { addUsage, NO_USAGE, type ProviderDefinition } from '#core';
import { Egress } from '#platform/egress';
import { scriptedModel } from '#sdk/testing';
import { ask, assemble, stepOf, user } from './support/model-calls.ts';
import { anthropicMessage, completion, geminiAnswer, providerForTests, refuse } from './support/model-server.ts';

const server = await providerForTests();
const hi = [{ type: 'text', text: 'Hi.' }];

/** For the SDKs, which read the real environment. Google's is told never to look for a metadata server. */
function setEnvironment(variables: Record<string, string>) {
  jest.replaceProperty(process, 'env', { METADATA_SERVER_DETECTION: 'none', ...variables });
}
afterEach(() => void jest.restoreAllMocks());

describe('the default model', () => {
  test.each([
    [{}, {}, 'scripted/demo'],
    [{}, { OPENAI_API_KEY: '', GOOGLE_CLOUD_PROJECT: 'p' }, 'scripted/demo'],
    [{}, { GROQ_API_KEY: 'k', GOOGLE_API_KEY: 'k' }, 'gemini/gemini-flash-latest'],
    [{ model_name: 'x' }, { XAI_API_KEY: 'k' }, 'xai/x'],
    [{ provider: 'cerebras' }, { OPENAI_API_KEY: 'k' }, 'cerebras/gpt-oss-120b'],
    [{ provider: 'ollama', model_name: 'qwen3:8b' }, {}, 'ollama/qwen3:8b'],
  ])('for %j and %j is %s', (model, env, expected) => {
    expect(assemble({ config: { model }, env }).defaultModel).toBe(expected);
  });

  test('can be set up by the [model] table alone', async () => {
    server.queue(completion('Hi.'));
    const model = {
      provider: 'local',
      model_name: 'org/m',
      api_key: 'k\r\n',
      base_url: `${server.url}/v1/?api-version=2`,
    };
    await ask(assemble({ config: { model } }).model({}));
    expect(server.last()).toMatchObject({
      path: '/v1/chat/completions?api-version=2',
      headers: { authorization: 'Bearer k' },
      body: { model: 'org/m' },
    });
  });

  test.each([
    [{ model: { provider: 'opnai', model_name: 'x' } }, 'model.provider: No provider "opnai"'],
    [{ model: { provider: 'ollama' } }, 'model.model_name'],
    [{ model: { api_key: 'k' } }, 'model.provider'],
    [{ providers: { mine: {} } }, 'providers.mine: Give it a kind'],
    [{ providers: { mine: { kind: 'openai-compatible' } } }, 'needs a base URL'],
    [{ providers: { vertex: {} } }, 'needs a project'],
  ])('%j stops the start', (config, message) => {
    expect(() => assemble({ config })).toThrow(message);
  });
});

describe("the operator's providers", () => {
  test('need a grant, and those without one are not named', async () => {
    const { model } = assemble({ env: { GROQ_API_KEY: 'k', XAI_API_KEY: 'k' } });
    const refusal = {
      code: 'unknown_provider',
      details: { path: 'agents[0].model' },
      message: expect.stringMatching(/use: groq, scripted\.$/),
    };
    for (const name of ['xai/m', 'nobody/m', 'constructor/m'])
      await expect(model({ model: name }, ['groq'])).rejects.toMatchObject(refusal);
    await expect(model({ model: 'groq/m', fallbacks: ['gpt-5'] })).rejects.toMatchObject({
      details: { path: 'agents[0].fallbacks[0]' },
    });
    await expect(model({ model: 'scripted/demo' }, [])).resolves.toBeDefined();
  });

  test("take a key from the environment, but not to another name's server", async () => {
    const providers = {
      baseten: { base_url: server.url },
      other: { kind: 'baseten', base_url: `${server.url}/environments/production/sync/v1` },
    };
    const { model } = assemble({ config: { providers }, env: { BASETEN_API_KEY: 'from-env' } });
    server.queue(completion(), completion());
    for (const name of ['baseten/m', 'other/m']) await ask(model({ model: name }));
    expect(server.seen.map(({ path, headers }) => [path, headers.authorization])).toEqual([
      ['/v1/chat/completions', 'Bearer from-env'],
      ['/environments/production/sync/v1/chat/completions', undefined],
    ]);
  });

  test("a model's id cannot change the path that is sent the key", async () => {
    await expect(server.model({ model: 'gemini/../files?x=' })).rejects.toMatchObject({ code: 'invalid_model' });
  });

  test('Vertex uses application default credentials', async () => {
    const folder = mkdtempSync(join(tmpdir(), 'keelson-adc-'));
    const [subject, credentials] = [join(folder, 'subject'), join(folder, 'credentials.json')];
    const federation = {
      type: 'external_account',
      audience: 'a',
      subject_token_type: 'jwt',
      token_url: `${server.url}/token`,
    };
    writeFileSync(subject, 'subject-token');
    writeFileSync(credentials, JSON.stringify({ ...federation, credential_source: { file: subject } }));
    setEnvironment({ GOOGLE_APPLICATION_CREDENTIALS: credentials });
    server.queue(refuse(200, { access_token: 'ambient-token', expires_in: 3600 }), geminiAnswer([{ text: 'Hi.' }]));
    const { model } = assemble({
      config: { providers: { vertex: { base_url: server.url } } },
      env: { GOOGLE_CLOUD_PROJECT: 'p' },
    });

    await ask(model({ model: 'vertex/gemini-3.5-flash' })).finally(() => rmSync(folder, { recursive: true }));

    expect(server.last().headers.authorization).toBe('Bearer ambient-token');
  });
});

describe("a tenant's own provider", () => {
  const [granted, bare] = [new Egress([server.host]), new Egress([])];
  afterAll(() => Promise.all([granted.close(), bare.close()]));

  function own(definition: ProviderDefinition, egress = granted) {
    const services = {
      egress,
      providers: { find: async () => ({ baseUrl: server.url, ...definition }) },
      secrets: { get: async ({ secret }) => ({ key: 'tenant-key', broken: 'a\nb' })[secret] },
    };
    const prices = { 'own/*': { input: 1, output: 1 } };
    return assemble({ config: { prices }, env: process.env, services }).model({ model: 'own/m' }, []);
  }

  test("uses its secret, needs no grant, and is not priced by the operator's names", async () => {
    server.queue(completion('Hi.'));
    expect((await ask(own({ kind: 'groq', apiKey: { secret: 'key' } }))).usage.cost).toBeNull();
    expect(server.last().headers.authorization).toBe('Bearer tenant-key');
  });

  test.each(['groq', 'openai', 'anthropic', 'gemini'] as const)(
    'of the kind %s never gets our key, or past the guard',
    async (kind) => {
      const names = [
        'GROQ_API_KEY',
        'OPENAI_API_KEY',
        'ANTHROPIC_API_KEY',
        'GEMINI_API_KEY',
        'GOOGLE_GENERATIVE_AI_API_KEY',
      ];
      setEnvironment(Object.fromEntries(names.map((name) => [name, 'operator-key'])));
      await expect(ask(own({ kind }, bare))).rejects.toMatchObject({ code: 'egress_denied' });
      expect(server.seen).toEqual([]);

      server.queue(refuse(401, 'No key'));
      await expect(ask(own({ kind }))).rejects.toMatchObject({ code: 'model_unauthorized' });
      expect(JSON.stringify(server.last())).not.toContain('operator-key');
    },
  );

  test('on Vertex signs with its own service account, and uses nothing else in the file', async () => {
    setEnvironment({ GOOGLE_VERTEX_API_KEY: 'operator-key' });
    const { privateKey, publicKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
    const file = {
      client_email: 'bot@p.example',
      private_key: privateKey.export({ type: 'pkcs8', format: 'pem' }),
      token_uri: `${server.url}/token`,
    };
    server.queue(geminiAnswer([{ text: 'Hi.' }]));

    await ask(own({ kind: 'vertex', project: 'p', serviceAccount: JSON.stringify(file) }));

    expect(server.seen).toHaveLength(1);
    expect(JSON.stringify(server.last())).not.toContain('operator-key');
    expect((await jwtVerify(server.last().headers.authorization!.slice(7), publicKey)).payload.iss).toBe(
      'bot@p.example',
    );
    const federated = own({ kind: 'vertex', project: 'p', serviceAccount: '{"type":"external_account"}' });
    await expect(ask(federated)).rejects.toMatchObject({ code: 'model_unauthorized' });
  });

  test.each<ProviderDefinition>([
    { kind: 'vertex', project: 'p' },
    { kind: 'groq', apiKey: { secret: 'missing' } },
    { kind: 'groq', headers: { 'x-key': { secret: 'broken' } } },
  ])('%j is refused', async (definition) => {
    await expect(own(definition)).rejects.toMatchObject({ code: 'invalid_provider' });
  });
});

describe('an extension', () => {
  test("registers one of the AI SDK's providers", async () => {
    server.queue(anthropicMessage(hi));
    const extensions = [{ providers: { mine: createAnthropic({ baseURL: server.url, apiKey: 'k' }) } }];
    const providerOptions = { mine: { metadata: { userId: 'u1' } } };
    const reply = await ask(assemble({ extensions }).model({ model: 'mine/claude-sonnet-5', providerOptions }));
    expect(reply).toMatchObject({ text: 'Hi.', model: 'mine/claude-sonnet-5' });
    expect(server.last().body.metadata).toEqual({ user_id: 'u1' });
  });

  test('replaces the transport of the reader and of the bridge', async () => {
    const tagged: typeof fetch = (url, init) =>
      fetch(url, { ...init, headers: { ...(init?.headers as object), 'x-via': 'mine' } });
    server.queue(completion('Hi.'), anthropicMessage(hi));
    for (const model of ['groq/m', 'anthropic/claude-sonnet-5']) {
      expect((await ask(server.model({ model }, { extensions: [{ fetch: tagged }] }))).text).toBe('Hi.');
      expect(server.last().headers['x-via']).toBe('mine');
    }
  });

  test('registers a scripted model, which records its requests and is priced', async () => {
    const script = scriptedModel([
      { reasoning: 'Hm.', calls: [{ name: 'echo' }] },
      { text: 'Done now.', usage: { outputTokens: 500 } },
    ]);
    const config = { prices: { 'test/m': { input: 0, output: 2 } } };
    const model = assemble({ config, extensions: [{ providers: { test: script } }] }).model({ model: 'test/m' });

    expect(await ask(model, 'One')).toMatchObject({
      reasoning: 'Hm.',
      finishReason: 'tool_calls',
      calls: [{ name: 'echo', args: {} }],
    });
    expect(await ask(model, 'Two')).toMatchObject({ text: 'Done now.', model: 'test/m', usage: { cost: 0.001 } });
    await expect(ask(model)).rejects.toMatchObject({ code: 'script_exhausted' });
    expect(script.requests.slice(0, 2).map(({ messages }) => messages)).toEqual([[user('One')], [user('Two')]]);
  });
});

describe('the demo model', () => {
  const model = assemble().model({});
  const offering = (name: string) => [{ name, description: '', inputSchema: {} }];

  test.each([
    ['Call find with {id: 1}', 'Those arguments are not JSON'],
    ['Call fnd with {"id": 1}', 'I have no tool "fnd", only find.'],
  ])('says what is wrong with: %s', async (message, expected) => {
    const reply = await ask(model, { messages: [user(message)], tools: offering('find') });
    expect(reply).toMatchObject({ calls: [], text: expect.stringContaining(expected) });
  });

  test('calls the calculator, reports its result, and says that it is not real', async () => {
    const request = { messages: [user('In 2027, what is (12 + 3) * 4?')], tools: offering('calculator') };
    const first = await ask(model, request);
    expect(first.calls).toMatchObject([{ name: 'calculator', args: { expression: '(12 + 3) * 4' } }]);
    const second = await ask(model, { ...request, messages: [...request.messages, ...stepOf(first, 60)] });
    expect(second.text).toMatch(/returned 60\..*not a real model/);
    expect(second.chunks.length).toBeGreaterThan(10);
  });

  test('ends a loop, and fills in a schema', async () => {
    expect((await ask(model, { tools: offering('exit_loop') })).calls).toMatchObject([{ name: 'exit_loop' }]);
    const outputSchema = {
      type: 'object',
      properties: { tags: { type: 'array', items: { enum: ['a'] } }, score: { type: 'integer', maximum: 9 } },
    };
    expect(JSON.parse((await ask(model, { outputSchema })).text)).toEqual({ tags: ['a'], score: 9 });
  });
});

test("one unknown price makes a run's cost unknown", () => {
  const call = { inputTokens: 1, outputTokens: 2, cacheReadTokens: 1, cost: 0.1 };
  expect([call, call, call].reduce(addUsage, NO_USAGE)).toMatchObject({
    outputTokens: 6,
    cacheReadTokens: 3,
    cost: 0.3,
  });
  expect([call, { ...call, cost: null }, call].reduce(addUsage, NO_USAGE).cost).toBeNull();
});
