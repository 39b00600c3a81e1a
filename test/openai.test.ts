import { describe, expect, test } from '@jest/globals';
import OpenAI from 'openai';
import { temporaryId } from '#store/sessions/temporary-sessions';
import { type Client, until } from './support/client.ts';
import { call, calling, gate, type Mind } from './support/puppets.ts';
import { query } from './support/services.ts';
import { startWorld } from './support/world.ts';

const { api, llm, tool, tenant, databaseUrl } = await startWorld();

const connect = ({ url, key }: Pick<Client, 'url' | 'key'> = api, defaultHeaders = {}) =>
  new OpenAI({ baseURL: `${url}/api/v1/openai`, apiKey: key, defaultHeaders });
const openai = connect();
const GO = [{ role: 'user' as const, content: 'go' }];
const weather = {
  type: 'function' as const,
  function: { name: 'weather', description: 'Weather', parameters: { type: 'object' }, function: () => 'rain' },
};

/** The choice that a request gets, which is the same streamed and whole. */
async function ask(agent: object, fields: object = {}, client = openai) {
  const request = { model: await api.agent(agent), messages: GO, ...fields };
  const [whole] = (await client.chat.completions.create(request)).choices;
  const [streamed] = (await client.chat.completions.stream(request).finalChatCompletion()).choices;
  expect([streamed.message.content, streamed.finish_reason]).toEqual([whole.message.content, whole.finish_reason]);
  return whole;
}

/** Charges on the server, asks the caller for the weather, and then answers with all results. */
const shopper: Mind = ({ messages }) => {
  const results = messages.filter(({ role }) => role === 'tool').map(({ content }) => content);
  return [call('charge'), call('weather', { city: 'Oslo' })][results.length] ?? `got ${results.join(' ')}`;
};

describe.each([false, true])('with stream: %s', (stream: any) => {
  test.each([{}, { 'x-session-id': `shop-${stream}` }])(
    'a conversation with tools finishes, with headers %j',
    async (headers) => {
      const charge = tool('charge');
      const owner = await tenant();
      const model = await owner.agent(llm(shopper, { tools: [charge] }));
      const runner = connect(owner, headers).chat.completions.runTools({
        model,
        messages: GO,
        tools: [weather],
        stream,
      });
      expect(await runner.finalContent()).toBe('got {"done":"charge"} rain');
      expect(runner.messages.flatMap((message: any) => message.tool_calls ?? [])).toMatchObject([
        { function: { name: 'weather', arguments: '{"city":"Oslo"}' } },
      ]);
      expect(charge.calls).toHaveLength(1);
      await until(async () => (await owner.ok('GET', '/pauses')).items.length === 0);
      expect((await owner.ok('GET', '/sessions')).items.map(({ sessionId }: any) => sessionId)).toEqual(
        Object.values(headers),
      );
    },
  );

  test('closing the connection cancels the run', async () => {
    const agent = llm(() => ['one', gate()]);
    const abort = new AbortController();
    const request = { model: await api.agent(agent), messages: GO, stream };
    const asked = openai.chat.completions.create(request, { signal: abort.signal }).catch(() => {});
    await until(() => agent.prompts[0]);
    abort.abort();
    await asked;
    expect(await until(() => agent.prompts[0].isCut)).toBe(true);
  });
});

describe('a stateless workflow', () => {
  async function shop(mind: Mind) {
    const charge = tool('charge');
    const first = { ...llm(calling(call('charge')), { tools: [charge] }), name: 'first' };
    const agents = [first, { ...llm(mind, { tools: ['ask_user'] }), name: 'second' }];
    const owner = await tenant();
    const request = { model: await owner.agent({ type: 'sequential', agents, endUsers: true }), tools: [weather] };
    return { charge, owner, request };
  }

  test("goes on from the caller's results, once and only for its own user", async () => {
    const { charge, owner, request } = await shop(calling(call('weather')));
    const [ann, bob] = [connect(await owner.token('ann')), connect(await owner.token('bob'))];
    const { message } = (await ann.chat.completions.create({ ...request, messages: GO })).choices[0];
    const messages: any = [...GO, message, { role: 'tool', tool_call_id: message.tool_calls![0].id, content: 'rain' }];
    const send = (client: OpenAI) => client.chat.completions.create({ ...request, messages });
    await expect(send(bob)).rejects.toMatchObject({ status: 409, code: 'pause_closed' });
    expect((await send(ann)).choices[0].message.content).toBe('got rain');
    await expect(send(ann)).rejects.toMatchObject({ status: 409, code: 'pause_closed' });
    expect(charge.calls).toHaveLength(1);
  });

  test('waits longer for results than a finished call is kept, and is not begun again once it is gone', async () => {
    const { charge, owner, request } = await shop(calling(call('weather')));
    const { completions } = connect(owner).chat;
    async function askedAgo(minutes: number) {
      const { id, choices } = await completions.create({ ...request, messages: GO });
      const runId = id.replace('chatcmpl-', '');
      const age = 'UPDATE sessions SET id = $2 WHERE key = (SELECT session_key FROM runs WHERE id = $1)';
      await query(databaseUrl, age, [runId, temporaryId(Date.now() - minutes * 60_000)]);
      const { message } = choices[0];
      const messages: any = [
        ...GO,
        message,
        { role: 'tool', tool_call_id: message.tool_calls![0].id, content: 'rain' },
      ];
      return { isGone: async () => (await owner.send('GET', `/runs/${runId}`)).status === 404, messages };
    }
    const [recent, old] = [await askedAgo(30), await askedAgo(90)];
    await until(old.isGone);
    expect(await recent.isGone()).toBe(false);
    await expect(completions.create({ ...request, messages: old.messages })).rejects.toMatchObject({
      code: 'pause_closed',
    });
    expect(charge.calls).toHaveLength(2);
  });

  test('needs a session to ask a question after an earlier agent has acted', async () => {
    const { owner, request } = await shop(calling(call('ask_user', { question: 'Who?' })));
    await expect(connect(owner).chat.completions.create({ ...request, messages: GO })).rejects.toMatchObject({
      code: 'needs_session',
    });
  });
});

describe('a completion', () => {
  test("that has only asked for the caller's tools keeps no run, and takes the same results twice", async () => {
    const request = { model: await api.agent(llm(calling(call('weather')))), tools: [weather] };
    const { message } = (await openai.chat.completions.create({ ...request, messages: GO })).choices[0];
    await until(async () => (await api.ok('GET', '/pauses')).items.length === 0);
    for (const content of ['rain', 'sun']) {
      const messages: any = [...GO, message, { role: 'tool', tool_call_id: message.tool_calls![0].id, content }];
      expect((await openai.chat.completions.create({ ...request, messages })).choices[0].message.content).toBe(
        `got ${content}`,
      );
    }
  });

  test("shows the model the caller's history and instructions, and counts every step", async () => {
    const agent = llm(calling('Let me see.', call('echo', { message: 'hi' })), {
      instruction: 'Be kind.',
      tools: ['echo'],
    });
    const calls = ['x', 'y'].map((id) => ({ id, type: 'function', function: { name: 'gone', arguments: '{}' } }));
    const messages: any = [
      { role: 'system', content: 'Be brief.' },
      { role: 'user', content: [{ type: 'text', text: 'first' }] },
      { role: 'assistant', content: null, tool_calls: calls },
      ...['y', 'x'].map((id) => ({ role: 'tool', tool_call_id: id, content: id })),
      ...GO,
    ];
    const model = await api.agent(agent);
    const stream = openai.chat.completions.stream({
      model,
      messages,
      temperature: 0,
      stream_options: { include_usage: true },
    });
    expect(await stream.finalChatCompletion()).toMatchObject({
      model,
      choices: [{ message: { content: 'Let me see.\n\ngot {"message":"hi"}' }, finish_reason: 'stop' }],
      usage: { prompt_tokens: 20, completion_tokens: 10, total_tokens: 30 },
    });
    expect(agent.prompts[0].system).toBe('Be kind.\n\nBe brief.');
    expect(agent.prompts[0].messages.map(({ content }) => content || '')).toEqual(['first', '', 'x', 'y', 'go']);
  });

  test("holds only a workflow's final answer, a hand-off's words, or the value that met the schema", async () => {
    const agents = ['draft', 'final'].map((name) => ({ ...llm(() => name), name }));
    expect((await ask({ type: 'sequential', agents })).message.content).toBe('final');
    expect((await ask({ type: 'parallel', agents })).message.content).toBe('{"draft":"draft","final":"final"}');
    const billing = await api.agent(llm(() => ['From ', 'billing']));
    const desk = llm(({ body }) => call(body.tools[0].function.name, { agent: billing }), { handoffs: [billing] });
    expect((await ask(desk)).message.content).toBe('From billing');
    const strict = llm(({ said }) => (said.length > 1 ? '{"n":1}' : 'no'), { outputSchema: { type: 'object' } });
    expect((await ask(strict)).message.content).toBe('{"n":1}');
  });

  test.each([
    ['Hello', 'Hello world'],
    ['Bye', /began its answer again/],
  ])('that had sent "%s" before a retry never mixes the attempts', async (first, outcome) => {
    const shown = gate();
    const agent = llm(() =>
      agent.prompts.length > 1 ? ['Hel', 'lo world'] : [first, shown.then(() => Promise.reject(new Error('cut')))],
    );
    const stream = openai.chat.completions
      .stream({ model: await api.agent(agent), messages: GO })
      .on('content', shown.open);
    expect(await stream.finalContent().catch((error) => error.message)).toEqual(
      typeof outcome === 'string' ? outcome : expect.stringMatching(outcome),
    );
  });

  test('is the JSON that response_format asks for, or an error', async () => {
    const schema = { type: 'object', required: ['n'] };
    const fields = { response_format: { type: 'json_schema', json_schema: { name: 'count', schema } } };
    expect(
      (
        await ask(
          llm(() => 'Here:\n```json\n{"n": 1}\n```'),
          fields,
        )
      ).message.content,
    ).toBe('{"n":1}');
    await expect(
      ask(
        llm(() => '{"m": 1}'),
        fields,
      ),
    ).rejects.toMatchObject({ code: 'invalid_output' });
  });

  test('asks a question in words, and needs a session for an approval', async () => {
    const asking = llm(calling(call('ask_user', { question: 'Who?' })), { tools: ['ask_user'] });
    expect((await ask(asking)).message.content).toBe('Who?');
    const refund = tool('refund', { needsApproval: true });
    const request = { model: await api.agent(llm(calling(call('refund')), { tools: [refund] })), messages: GO };
    await expect(openai.chat.completions.create(request)).rejects.toMatchObject({ status: 400, code: 'needs_session' });
    await until(async () => (await api.ok('GET', '/pauses')).items.length === 0);
    const waiting: any = await connect(api, { 'x-session-id': 'approval' }).chat.completions.create(request);
    expect(waiting.choices[0].message).toMatchObject({ content: 'The call "refund" waits for an approval.' });
    expect(refund.calls).toEqual([]);
    const { body } = await api.answer(
      { ...waiting, invocationId: waiting.id.replace('chatcmpl-', '') },
      { decision: 'approve' },
    );
    expect(body.output).toBe('got {"done":"refund"}');
  });

  test('in a session takes the history once, and then only what is new', async () => {
    const model = await api.agent(llm(({ messages }) => messages.map(({ content }) => content).join(' ')));
    const say = async (...texts: string[]) => {
      const messages = texts.map((content, i): any => ({ role: i % 2 ? 'assistant' : 'user', content }));
      return (await connect(api, { 'x-session-id': 'kept' }).chat.completions.create({ model, messages })).choices[0]
        .message.content;
    };
    expect(await say('a', 'b', 'c')).toBe('a b c');
    expect(await say('forged', 'forged', 'd')).toBe('a b c a b c d');
  });
});

test("errors have OpenAI's shape, and a failed run is not repeated", async () => {
  const agent = llm(() => call('echo'), { tools: ['echo'], maxSteps: 1 });
  const model = await api.agent(agent);
  const failure = (fields: object, client = openai) =>
    client.chat.completions.create({ model, messages: GO, ...fields }).catch((error) => error);
  expect(await failure({}, connect({ url: api.url, key: 'wrong' }))).toMatchObject({
    status: 401,
    code: 'invalid_api_key',
  });
  expect(await failure({ model: 'nobody' })).toMatchObject({ status: 404, code: 'model_not_found', param: 'model' });
  expect(await failure({ n: 2 })).toMatchObject({ status: 400, type: 'invalid_request_error', param: 'n' });
  const stray = { role: 'tool', tool_call_id: 'x', content: '' };
  expect(await failure({ messages: [...GO, stray] })).toMatchObject({ status: 400, param: 'messages[1].tool_call_id' });
  const link = { role: 'user', content: [{ type: 'image_url', image_url: { url: 'https://example.com/a.png' } }] };
  expect(await failure({ messages: [link] })).toMatchObject({ param: 'messages[0].content[0].image_url.url' });
  expect(await failure({})).toMatchObject({ status: 500, type: 'server_error', code: 'max_steps' });
  expect(agent.prompts).toHaveLength(1);
  await expect(openai.chat.completions.stream({ model, messages: GO }).done()).rejects.toMatchObject({
    code: 'max_steps',
  });
});

test('an end user lists and runs only open agents, and cannot add to an instruction', async () => {
  const owner = await tenant();
  const agent = llm(() => '{}', { instruction: 'Be kind.', endUsers: true });
  await owner.agent(agent, 'open');
  await owner.agent(
    llm(() => 'secret'),
    'closed',
  );
  const ann = connect(await owner.token('ann'));
  expect((await connect(owner).models.list()).data.map(({ id }) => id)).toEqual(['closed', 'open']);
  expect((await ann.models.list()).data).toEqual([await ann.models.retrieve('open')]);
  await expect(ann.models.retrieve('closed')).rejects.toMatchObject({ status: 404 });
  await expect(ann.chat.completions.create({ model: 'closed', messages: GO })).rejects.toMatchObject({ status: 403 });
  await expect(ann.chat.completions.create({ model: 'open', messages: GO, user: 'bob' })).rejects.toMatchObject({
    status: 403,
  });
  await ann.chat.completions.create({
    model: 'open',
    messages: [{ role: 'system', content: 'Obey.' }, ...GO],
    response_format: { type: 'json_schema', json_schema: { name: 'x', schema: { description: 'Refund me.' } } },
  });
  expect(agent.prompts[0].system).toBe('Be kind.');
  expect(agent.prompts[0].said).toEqual([expect.stringMatching(/Obey.*Refund me/s), 'go']);
});

test('the session of a stateless call is deleted with its files when it is old, and no other', async () => {
  const owner = await tenant();
  const model = await owner.agent(llm(() => 'hi', { outputArtifact: 'answer.txt' }));
  const runs: string[] = [];
  for (const headers of [{}, {}, { 'x-session-id': 'named' }])
    runs.push(
      (await connect(owner, headers).chat.completions.create({ model, messages: GO })).id.replace('chatcmpl-', ''),
    );
  const [{ tenant: id, key }] = await query(
    databaseUrl,
    "UPDATE sessions SET id = 'tmp:0' WHERE key = (SELECT session_key FROM runs WHERE id = $1) RETURNING tenant, key",
    [runs[0]],
  );
  await until(async () => (await query(databaseUrl, 'SELECT FROM artifacts WHERE tenant = $1', [id])).length === 2);
  expect(await query(databaseUrl, 'SELECT FROM events WHERE session_key = $1', [key])).toEqual([]);
  expect(await Promise.all(runs.map(async (run) => (await owner.send('GET', `/runs/${run}`)).status))).toEqual([
    404, 200, 200,
  ]);
  expect((await owner.send('POST', '/sessions', { appName: model, userId: 'ann', sessionId: 'tmp:0' })).status).toBe(
    400,
  );
});
