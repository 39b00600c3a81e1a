import { describe, expect, test } from '@jest/globals';
import type { ModelSettings, Part, PromptMessage } from '#core';
import { ask, PIXEL, stepOf, user, WEATHER } from './support/model-calls.ts';
import { anthropicMessage, completion, geminiAnswer, providerForTests, refuse } from './support/model-server.ts';

const server = await providerForTests();
const CLAUDE = 'anthropic/claude-sonnet-5';
const GEMINI = 'gemini/gemini-3.5-flash';
const tools = [WEATHER];

/** What a provider is sent. Its answer does not matter. */
async function sent(settings: ModelSettings, request: Parameters<typeof ask>[1] = {}, setup = {}) {
  server.queue(refuse(400, 'Seen'));
  await expect(ask(server.model(settings, setup), request)).rejects.toThrow('Seen');
  return server.last();
}

describe('reasoning that must be sent back', () => {
  const call = { tool_calls: [{ index: 0, id: 'c1', function: { name: 'weather', arguments: '{}' } }] };
  const detail = { type: 'reasoning.text', index: 0, format: 'f' };
  const thinking = { type: 'thinking', thinking: 'THOUGHT', signature: 'SIGNED' };
  const claudeBlocks = [
    thinking,
    { type: 'redacted_thinking', data: 'HIDDEN' },
    { type: 'tool_use', id: 'c1', name: 'weather', input: {} },
  ];
  const geminiCall = { functionCall: { id: 'c1', name: 'weather', args: {} }, thoughtSignature: 'SIGNED' };

  describe.each([
    [CLAUDE, anthropicMessage(claudeBlocks, 'tool_use'), (body) => body.messages[1].content, claudeBlocks],
    [
      GEMINI,
      geminiAnswer([{ text: 'THOUGHT', thought: true }, geminiCall]),
      (body) => body.contents[1].parts,
      [{ text: 'THOUGHT', thought: true }, geminiCall],
    ],
    [
      'openrouter/anthropic/claude',
      completion(
        { reasoning: 'THOU', reasoning_details: [{ ...detail, text: 'THOU' }] },
        { reasoning: 'GHT', reasoning_details: [{ ...detail, text: 'GHT' }] },
        { reasoning_details: [{ ...detail, signature: 'SIGNED' }] },
        call,
      ),
      (body) => body.messages[2].reasoning_details,
      [{ ...detail, text: 'THOUGHT', signature: 'SIGNED' }],
    ],
    [
      'mistral/magistral',
      completion(
        { content: [{ type: 'thinking', thinking: [{ type: 'text', text: 'THOUGHT' }], signature: 'SIGNED' }] },
        call,
      ),
      (body) => body.messages[2].content,
      [{ type: 'thinking', thinking: [{ type: 'text', text: 'THOUGHT' }], signature: 'SIGNED' }],
    ],
  ] as [string, ReturnType<typeof completion>, (body: any) => unknown, unknown][])(
    '%s',
    (model, answer, replayedIn, expected) => {
      async function history() {
        server.queue(answer);
        return [user('Hello'), ...stepOf(await ask(server.model({ model }), { tools }))];
      }

      test('goes back unchanged and in place', async () => {
        expect(replayedIn((await sent({ model }, { messages: await history(), tools })).body)).toEqual(expected);
      });

      test('goes to no other provider', async () => {
        const messages = await history();
        for (const other of [CLAUDE, GEMINI, 'openai/gpt-5', 'openrouter/x', 'deepseek/x'].filter(
          (name) => name.split('/')[0] !== model.split('/')[0],
        )) {
          const { text } = await sent({ model: other }, { messages, tools });
          expect(text).toContain('sunny');
          expect(text).not.toMatch(/THOUGHT|SIGNED|HIDDEN/);
        }
      });

      test('is left out once what came before it has changed', async () => {
        const messages = await history();
        for (const change of [
          { instruction: 'New.' },
          { tools: [] },
          { messages: [user('A summary'), ...messages.slice(1)] },
        ]) {
          expect((await sent({ model }, { messages, tools, ...change })).text).not.toMatch(/SIGNED|HIDDEN/);
        }
      });
    },
  );

  test("DeepSeek gets its own on every turn, and an empty one on another model's", async () => {
    const said = (model: string): PromptMessage => ({
      role: 'model',
      model,
      parts: [{ reasoning: { text: model } }, { text: 'Hi.' }],
    });
    const messages = [user('1'), said('deepseek/a'), user('2'), said('groq/b'), user('3')];
    const { body } = await sent({ model: 'deepseek/a' }, { messages });
    expect([body.messages[2].reasoning_content, body.messages[4].reasoning_content]).toEqual(['deepseek/a', '']);
  });
});

describe('a history that other models wrote', () => {
  const step = (id: string) =>
    stepOf({ model: 'x/y', parts: [{ functionCall: { id, name: 'made.up', args: {} } }] } as never);
  const empty: PromptMessage = { role: 'model', parts: [] };
  const messages = [
    user('a\ud83d'),
    empty,
    user(' '),
    ...step('fn.x:0'),
    ...step('call_1'),
    ...step('call_1'),
    user('b'),
  ];

  test("gets ids that the provider takes, each once, and Mistral's order of roles", async () => {
    const { body, text } = await sent({ model: 'mistral/m' }, { messages });
    const ids = body.messages.flatMap((message) => message.tool_calls?.[0].id ?? []);
    expect(ids).toEqual(Array.from({ length: 3 }, () => expect.stringMatching(/^[a-zA-Z\d]{9}$/)));
    expect(new Set(ids).size).toBe(3);
    expect(body.messages.flatMap((message) => message.tool_call_id ?? [])).toEqual(ids);
    expect(body.messages.map(({ role }) => role[0]).join('')).toBe('suuatatatau');
    expect(text).not.toMatch(/\\ud83d|made\.up|"content":" "/);
  });

  test.each(['mistral/m', 'openrouter/m', CLAUDE, GEMINI, 'openai/gpt-5'])(
    'only grows at its end for %s',
    async (model) => {
      const [before, after] = [
        await sent({ model }, { messages: messages.slice(0, 7), tools }),
        await sent({ model }, { messages, tools }),
      ];
      const field = ['messages', 'contents', 'input'].find((name) => name in before.body)!;
      const cut = { ...after.body, [field]: after.body[field].slice(0, before.body[field].length) };
      expect(JSON.stringify(cut)).toBe(before.text);
    },
  );
});

describe('settings', () => {
  const settings = {
    temperature: 0.2,
    topP: 0.9,
    stop: ['END'],
    reasoning: 'low',
    prediction: 'Draft',
    serviceTier: 'flex',
  } satisfies ModelSettings;

  test('reach Cerebras, with its own options only, which cannot replace the model', async () => {
    const providerOptions = { cerebras: { seed: 7, model: 'dearer', messages: [] }, groq: { user: 'x' } };
    const { body } = await sent({ model: 'cerebras/m', ...settings, providerOptions });
    expect(body).toEqual({
      model: 'm',
      stream: true,
      stream_options: { include_usage: true },
      temperature: 0.2,
      top_p: 0.9,
      stop: ['END'],
      reasoning_effort: 'low',
      prediction: { type: 'content', content: 'Draft' },
      service_tier: 'flex',
      seed: 7,
      messages: [expect.anything(), expect.anything()],
    });
  });

  test('reach Gemini', async () => {
    const { body } = await sent({
      model: GEMINI,
      ...settings,
      providerOptions: { gemini: { cachedContent: 'cachedContents/1' } },
    });
    const thinkingConfig = { includeThoughts: true, thinkingLevel: 'low' };
    expect(body).toMatchObject({
      generationConfig: { stopSequences: ['END'], thinkingConfig },
      serviceTier: 'flex',
      cachedContent: 'cachedContents/1',
    });
  });

  test('a call is forced only until it has a result', async () => {
    const forcing = { toolChoice: { name: 'weather' } };
    expect((await sent(forcing, { tools })).body.tool_choice).toEqual({
      type: 'function',
      function: { name: 'weather' },
    });
    expect((await sent({ ...forcing, model: 'anthropic/claude-haiku-4-5' }, { tools })).body.tool_choice).toEqual({
      type: 'tool',
      name: 'weather',
    });
    const step = stepOf({ parts: [{ functionCall: { id: 'c', name: 'weather', args: {} } }] } as never);
    expect((await sent(forcing, { tools, messages: [user('Hi'), ...step] })).body.tool_choice).toBeUndefined();
  });

  test('DeepSeek thinks except in the step that forces a call', async () => {
    const settings = { model: 'deepseek/m', reasoning: 'high' } as const;
    const forced = await sent({ ...settings, toolChoice: 'required' }, { tools });
    const free = await sent(settings, { tools });
    expect([forced, free].map(({ body }) => [body.thinking.type, body.reasoning_effort])).toEqual([
      ['disabled', undefined],
      ['enabled', 'high'],
    ]);
  });

  test("the reasoning setting also switches Baseten's thinking", async () => {
    for (const reasoning of ['none', 'low'] as const) {
      expect((await sent({ model: 'baseten/m', reasoning })).body).toMatchObject({
        reasoning_effort: reasoning,
        chat_template_args: { enable_thinking: reasoning === 'low' },
      });
    }
  });

  test('only a large request to Cerebras is compressed', async () => {
    const long = 'word '.repeat(2000);
    const requests = [
      await sent({ model: 'cerebras/m' }, long),
      await sent({ model: 'cerebras/m' }),
      await sent({ model: 'groq/m' }, long),
    ];
    expect(requests.map(({ headers }) => headers['content-encoding'])).toEqual(['gzip', undefined, undefined]);
    expect(requests[0]!.body.messages[1].content).toBe(long);
  });

  test('OpenRouter is told which app is calling, but no URL', async () => {
    const { headers } = await sent({ model: 'openrouter/m' });
    expect([headers['x-openrouter-title'], headers['http-referer']]).toEqual(['Keelson', undefined]);
  });
});

describe('caching', () => {
  test.each([CLAUDE, 'openrouter/m', 'openai/gpt-5', 'mistral/m', 'xai/m'])(
    'is asked of %s unless it is off',
    async (model) => {
      const asks = async (cache?: 'off') =>
        /cache_control|session-key/.test(JSON.stringify(await sent({ model, cache })));
      expect([await asks(), await asks('off')]).toEqual([true, false]);
    },
  );

  test.each([CLAUDE, 'openrouter/m'])('explicit breakpoints replace the automatic ones at %s', async (model) => {
    const { body, text } = await sent(
      { model, cache: { mode: 'required', retention: 'long', breakpoints: ['tools'] } },
      { tools },
    );
    expect(body.tools[0].cache_control).toEqual({ type: 'ephemeral', ttl: '1h' });
    expect(text.match(/cache_control/g)).toHaveLength(1);
  });

  test("retention and key take each OpenAI model's form", async () => {
    const cache = { retention: 'long', key: 'faq' } as const;
    expect((await sent({ model: 'openai/gpt-5.4', cache })).body).toMatchObject({
      prompt_cache_key: 'faq',
      prompt_cache_retention: '24h',
    });
    const { body, text } = await sent({ model: 'openai/gpt-6-sol', cache });
    expect(body.prompt_cache_options).toEqual({ mode: 'implicit', ttl: '12h' });
    expect(text).toContain('"prompt_cache_breakpoint":{"mode":"explicit"}');
  });

  test.each<ModelSettings>([{ cache: 'required' }, { model: GEMINI, cache: { mode: 'required', retention: 'long' } }])(
    '%j is refused',
    async (settings) => {
      await expect(server.model(settings)).rejects.toMatchObject({ code: 'unsupported_setting' });
    },
  );
});

describe('schemas', () => {
  const inputSchema = {
    $schema: 'https://json-schema.org/draft/2020-12/schema',
    type: 'object',
    properties: { minLength: { type: 'string', minLength: 2 } },
    required: ['minLength'],
  };

  test('a keyword that strict mode refuses moves to the description', async () => {
    const { body } = await sent({ model: 'cerebras/m' }, { tools: [{ ...WEATHER, inputSchema }] });
    const properties = { minLength: { type: 'string', description: 'Must also meet: {"minLength":2}' } };
    expect(body.tools[0].function).toMatchObject({ strict: true });
    expect(body.tools[0].function.parameters).toEqual({
      type: 'object',
      properties,
      required: ['minLength'],
      additionalProperties: false,
    });
    expect(inputSchema.properties.minLength.minLength).toBe(2);
  });

  test.each(['groq/m', 'anthropic/claude-haiku-4-5'])(
    'the schema goes in the prompt of %s when the native mode cannot be used',
    async (model) => {
      for (const [settings, request] of [
        [{ structuredOutput: 'prompt' }, { outputSchema: inputSchema }],
        [{}, { outputSchema: { type: 'array' } }],
        [{ reasoning: 'low' }, { outputSchema: { type: 'object' }, tools }],
      ] as const) {
        const { text } = await sent({ model, ...settings }, request);
        expect(text).toContain('It must meet this JSON Schema');
        expect(text).not.toMatch(/json_schema|"name":"json"/);
      }
    },
  );
});

describe('files', () => {
  const inline = (mimeType: string, data = PIXEL): Part => ({ inlineData: { mimeType, data } });
  const saying = (...parts: Part[]): PromptMessage[] => [{ role: 'user', parts }];

  test.each([
    ['openrouter/m', 'audio/mp3', { type: 'input_audio', input_audio: { data: PIXEL, format: 'mp3' } }],
    ['openrouter/m', 'application/pdf', `data:application/pdf;base64,${PIXEL}`],
    ['mistral/m', 'application/pdf', { type: 'document_url', document_url: `data:application/pdf;base64,${PIXEL}` }],
    ['mistral/m', 'audio/wav', { type: 'input_audio', input_audio: PIXEL }],
    [CLAUDE, 'Application/PDF', { type: 'base64', media_type: 'application/pdf', data: PIXEL }],
    ['openai/gpt-5', 'application/pdf', `data:application/pdf;base64,${PIXEL}`],
    [GEMINI, 'audio/wav', { inlineData: { mimeType: 'audio/wav', data: PIXEL } }],
  ])('%s takes %s', async (model, mimeType, expected) => {
    expect((await sent({ model }, { messages: saying(inline(mimeType)) })).text).toContain(JSON.stringify(expected));
  });

  test('text files and data are text for every model', async () => {
    const messages = saying(inline('text/csv; charset=utf-8', Buffer.from('\ufeffa,é').toString('base64')), {
      data: { n: 1 },
    });
    expect((await sent({ accepts: [] }, { messages })).body.messages[1].content).toBe('a,é\n\n{"n":1}');
  });

  test('what a model cannot take is refused, and does not fail the turns after it', async () => {
    const messages = saying(inline('audio/wav'));
    const message = `${CLAUDE}: This model cannot take audio/wav, only text, image, pdf.`;
    await expect(ask(server.model({ model: CLAUDE }), { messages })).rejects.toMatchObject({
      code: 'unsupported_content',
      message,
    });
    expect(server.seen).toEqual([]);
    expect((await sent({ model: CLAUDE }, { messages: [...messages, user('Then in text')] })).text).toContain(
      'A file was left out',
    );
  });

  test('nor does a file that the provider refuses', async () => {
    const refusal = refuse(400, { error: { message: 'Could not process image' } });
    const messages = saying(inline('image/png'));
    server.queue(refusal, refusal, completion('Fine.'));
    await expect(ask(server.model(), { messages })).rejects.toMatchObject({ code: 'unsupported_content' });
    const reply = await ask(server.model(), { messages: [...messages, user('Then in text')] });
    expect(reply).toMatchObject({ text: 'Fine.', retries: [expect.stringContaining('Could not process image')] });
    expect(server.seen.map(({ text }) => text.includes(PIXEL))).toEqual([true, true, false]);
  });

  test('an artifact is sent as its bytes, and a missing one is named', async () => {
    const data = Buffer.from(PIXEL, 'base64');
    const load = async (_session, name, version) =>
      name === 'dot' && version === 2 ? { mimeType: 'image/png', data, size: data.length } : undefined;
    const setup = { services: { artifacts: { load } } };
    const naming = (artifact: string) => ({ messages: saying({ fileData: { artifact, version: 2 } }) });
    expect((await sent({}, naming('dot'), setup)).text).toContain(`data:image/png;base64,${PIXEL}`);
    await expect(ask(server.model({}, setup), naming('gone'))).rejects.toThrow('The artifact "gone" does not exist.');
  });
});

describe("providers' own tools", () => {
  const page = { url: 'https://example.com/a', title: 'A' };

  test("Anthropic's search goes on after a pause, keeps its sources, and is replayed", async () => {
    const use = { type: 'server_tool_use', id: 'srvtoolu_1', name: 'web_search', input: { query: 'keel' } };
    const found = {
      type: 'web_search_tool_result',
      tool_use_id: use.id,
      content: [{ type: 'web_search_result', ...page, encrypted_content: 'E', page_age: null }],
    };
    server.queue(
      anthropicMessage([use, found], 'pause_turn'),
      anthropicMessage([{ type: 'text', text: 'Found.' }], 'end_turn', { cache_read_input_tokens: 90 }),
    );
    const settings = {
      model: CLAUDE,
      providerTools: [{ name: 'web_search', options: { maxUses: 2 } }, 'web_fetch', 'code_execution'],
    } satisfies ModelSettings;

    const reply = await ask(server.model(settings));

    expect(reply).toMatchObject({ text: 'Found.', calls: [], finishReason: 'stop', sources: [page] });
    expect(reply.usage).toEqual({ inputTokens: 110, outputTokens: 10, cacheReadTokens: 90, cost: null });
    expect(server.last().body.tools).toMatchObject([
      { name: 'web_search', max_uses: 2 },
      { name: 'web_fetch' },
      { name: 'code_execution' },
    ]);
    expect(server.last().body.messages[1].content).toEqual([use, found]);
    const messages = [user('Hello'), ...stepOf(reply), user('More')];
    expect((await sent(settings, { messages })).body.messages[1].content).toEqual([
      use,
      found,
      { type: 'text', text: 'Found.' },
    ]);
    expect((await sent({}, { messages })).body.messages[2]).toEqual({ role: 'assistant', content: 'Found.' });
  });

  test("Gemini's search and URL context keep their sources", async () => {
    server.queue(
      geminiAnswer([{ text: 'Found.' }], {
        groundingMetadata: { groundingChunks: [{ web: { uri: page.url, title: page.title } }] },
      }),
    );
    expect((await ask(server.model({ model: GEMINI, providerTools: ['web_search', 'web_fetch'] }))).sources).toEqual([
      page,
    ]);
    expect(server.last().body.tools).toEqual([{ googleSearch: {} }, { urlContext: {} }]);
  });

  test('are never dropped in silence, nor are the tools beside them', async () => {
    const refused = { code: 'unsupported_setting' };
    await expect(server.model({ model: 'groq/m', providerTools: ['web_search'] })).rejects.toMatchObject(refused);
    server.queue(geminiAnswer([{ text: 'Without the tool.' }]));
    await expect(
      ask(server.model({ model: 'gemini/gemini-2.5-flash', providerTools: ['web_search'] }), { tools }),
    ).rejects.toMatchObject(refused);
  });
});

test.each([
  [CLAUDE, anthropicMessage([], 'refusal'), 'refusal'],
  [CLAUDE, anthropicMessage([{ type: 'text', text: 'Once' }], 'max_tokens'), 'length'],
  [GEMINI, geminiAnswer([], { finishReason: 'SAFETY' }), 'filter'],
])('%s says why an answer ended (%#)', async (model, answer, finishReason) => {
  server.queue(answer);
  expect((await ask(server.model({ model }))).finishReason).toBe(finishReason);
});
