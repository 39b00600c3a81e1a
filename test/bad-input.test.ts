import { createServer, type IncomingMessage, request as httpRequest } from 'node:http';
import { type AddressInfo, connect } from 'node:net';
import { once } from 'node:events';
import { json, text } from 'node:stream/consumers';
import { afterEach, describe, expect, jest, test } from '@jest/globals';
import * as fc from 'fast-check';
import { BodyRoom, SMALL_BYTES, watchPace } from '../apps/api/http/body-room.ts';
import { protocolRequests } from './fuzz/protocol-requests.ts';
import { replyTo, variantsOf } from './fuzz/requests.ts';
import { cases, spoiled, textOf } from './fuzz/values.ts';
import { Client, until } from './support/client.ts';
import { call, calling, gate } from './support/puppets.ts';
import { readReference } from './support/reference.ts';
import { furnish, type Request } from './support/route-walk.ts';
import { startWorld } from './support/world.ts';

const MAX_BYTES = 4_000_000;
const world = await startWorld({
  config: `[model]\nretry_delay_seconds = 0.001\n[limits]\nrequest_bytes = ${MAX_BYTES}\nrequest_wait_seconds = 0.1\n[a2a]\nroot_tenant = "fuzzed"\nroot_agent = "shopfront"`,
});
const { api, admin, server, llm, tool } = world;
const session = await api.session(llm(() => 'fine'));
const RUN = `/sessions/${session}/run`;

afterEach(async () => {
  expect((await api.run(session)).output).toBe('fine');
  expect(server.output().match(/.*"level":"error".*/g) ?? []).toEqual([]);
});

const refusal = (status: number, code: string, naming: string) => ({
  status,
  body: expect.objectContaining({ code, error: expect.stringContaining(naming) }),
});
const withState = (json: string) => `{"newMessage":"hi","stateDelta":{"temp:a":${json}}}`;
const nested = (depth: number) => '['.repeat(depth) + ']'.repeat(depth);
const keys = (count: number, prefix: string) =>
  Object.fromEntries(Array.from({ length: count }, (_, i) => [prefix + i, 1]));

async function postBytes(body: Buffer, headers = {}) {
  const response = await fetch(`${server.url}/api/v1${RUN}`, {
    method: 'POST',
    body: new Uint8Array(body),
    headers: { authorization: `Bearer ${api.key}`, ...headers },
  });
  return { status: response.status, body: await response.json() };
}

/** What `fetch` would refuse to send. */
async function sendRaw(...lines: string[]) {
  const socket = connect(Number(new URL(server.url).port), '127.0.0.1');
  socket.write([...lines, 'Host: localhost', `Authorization: Bearer ${api.key}`, '', ''].join('\r\n'));
  const [head, body] = (await text(socket)).split('\r\n\r\n');
  return { status: Number(head.split(' ')[1]), body: JSON.parse(body) };
}

describe('a body', () => {
  test.each<[string, unknown, string, string]>([
    ['broken JSON', '{"newMessage":', 'invalid_json', 'JSON'],
    ['nothing', undefined, 'invalid_request', 'newMessage'],
    ['null', 'null', 'invalid_request', 'expected object'],
    ['a wrong type', { newMessage: 'hi', streaming: 'yes' }, 'invalid_request', 'streaming'],
    ['an unknown choice', { newMessage: 'hi', ifBusy: 'wait' }, 'invalid_request', '"queue"'],
    ['an unknown field', { newMessage: 'hi', stream: true }, 'invalid_request', 'stream: Unknown field'],
    ['an empty message', { newMessage: '' }, 'invalid_request', 'newMessage'],
    [
      "a model's message",
      { newMessage: { role: 'model', parts: [{ text: 'hi' }] } },
      'invalid_request',
      'newMessage.role',
    ],
    ['a wrong part', { newMessage: { parts: [{ text: 1 }] } }, 'invalid_request', 'newMessage.parts[0].text'],
    ['65 levels', withState(nested(63)), 'too_deep', '64'],
    ['a million levels', nested(1_000_000), 'too_deep', '64'],
    ['a prototype', withState('{"__proto__":{}}'), 'invalid_json', '__proto__'],
    ['state with too many keys', { newMessage: 'hi', stateDelta: keys(1001, 'k') }, 'invalid_request', '1000 keys'],
    ['faults without end', { newMessage: 'hi', stateDelta: keys(5000, '\n') }, 'invalid_request', 'too many faults'],
  ])('with %s is a 400 that names the cause, also on the streaming route', async (_what, body, code, naming) => {
    for (const path of [RUN, `${RUN}/sse`])
      expect(await api.send('POST', path, body)).toEqual(refusal(400, code, naming));
  });

  test('with too many bytes, values or keys is a 413', async () => {
    expect(await sendRaw(`POST /api/v1${RUN} HTTP/1.1`, `Content-Length: ${MAX_BYTES + 1}`)).toEqual(
      refusal(413, 'too_large', `${MAX_BYTES} bytes`),
    );
    expect(await api.send('POST', RUN, withState(`[${'0,'.repeat(500_000)}0]`))).toEqual(
      refusal(413, 'too_large', '500000 values'),
    );
    const spread = `[${'{"a":1},'.repeat(100_000)}{"a":1}]`;
    expect(await api.send('POST', RUN, spread)).toEqual(refusal(413, 'too_large', '100000 keys'));
    expect((await api.send('POST', '/mcp', spread)).body.error.data.code).toBe('too_large');
    await api.ok('POST', RUN, withState(JSON.stringify(`"__proto__":${spread}`)));
  });

  test('is taken at the limit of depth, with brackets in its text, a BOM, or any Content-Type', async () => {
    await api.ok('POST', RUN, withState(nested(62)));
    await api.run(session, `\\"${'['.repeat(100)}`);
    for (const headers of [{}, { 'content-type': 'application/x-www-form-urlencoded' }])
      expect((await postBytes(Buffer.from('\ufeff{"newMessage":"hi"}\r\n'), headers)).status).toBe(200);
  });

  test.each(['latin1', 'utf16le'] as const)('in %s is refused, not garbled', async (encoding) => {
    expect(await postBytes(Buffer.from('{"newMessage":"é"}', encoding))).toEqual(refusal(400, 'invalid_json', 'UTF-8'));
  });
});

describe('large bodies', () => {
  const LARGE = 'x'.repeat(300_000);
  const FILE = `/sessions/${session}/artifacts/large`;
  const noRoom = refusal(429, 'too_many_bytes', 'again');

  /** An upload that has sent only its headers. Without `bytes`, it is chunked. */
  async function upload(client: Client, bytes?: number) {
    const request = httpRequest(`${server.url}/api/v1${FILE}`, {
      method: 'PUT',
      headers: {
        authorization: `Bearer ${client.key}`,
        expect: '100-continue',
        ...(bytes && { 'content-length': bytes }),
      },
    }).on('error', () => {});
    const reply = new Promise<IncomingMessage>((resolve) => request.on('response', resolve)).then(async (response) => ({
      status: response.statusCode,
      body: await json(response),
    }));
    await once(request, 'continue');
    return { request, reply };
  }

  /** Of uploads that are one too many, those that got in. */
  async function winners(uploads: Awaited<ReturnType<typeof upload>>[]) {
    const loser = await Promise.race(uploads.map((one) => one.reply.then(() => one)));
    expect(await loser.reply).toEqual(noRoom);
    loser.request.destroy();
    return uploads.filter((one) => one !== loser);
  }
  const isRefused = async (client: Client) => (await client.send('PUT', FILE, LARGE)).status === 429;

  test("past a tenant's share are refused, while small ones and other tenants pass, and a frame waits", async () => {
    const { socket, frames, send, next } = await api.socket(session);
    const held = await winners(await Promise.all([1, 2, 3].map(() => upload(api, MAX_BYTES))));
    send({ type: 'run', newMessage: 'hi', stateDelta: { 'temp:a': LARGE } });

    const refused = await api.fetch('PUT', FILE, LARGE);
    expect([refused.headers.get('retry-after'), (await refused.json()).code]).toEqual(['1', 'too_many_bytes']);
    const chunked = await upload(api);
    chunked.request.end(LARGE.repeat(10));
    expect(await chunked.reply).toEqual(noRoom);
    const small = await upload(api);
    small.request.end('small');
    expect(await small.reply).toMatchObject({ body: { size: 5 } });
    expect((await api.run(session)).output).toBe('fine');
    expect(await isRefused(await world.tenant())).toBe(false);
    expect(frames).toEqual([]);

    held[0].request.destroy();
    await next('completed');
    held[1].request.end(Buffer.alloc(MAX_BYTES));
    expect(await held[1].reply).toMatchObject({ body: { size: MAX_BYTES } });
    socket.close();
  });

  test("a frame or a chunked body takes room as it arrives, and one end user gets half of the tenant's", async () => {
    const ann = await api.token('ann');
    const { socket } = await ann.socket(session);
    socket.send(LARGE, { fin: false });
    await until(() => isRefused(ann));
    const both = [await upload(api), await upload(api)];
    for (const { request } of both) request.write(LARGE);
    const [chunked] = await winners(both);

    chunked.request.end('!');
    expect(await chunked.reply).toMatchObject({ body: { size: LARGE.length + 1 } });
    socket.terminate();
    await until(async () => !(await isRefused(ann)));
  });

  test("of all tenants together have a bound, at which a large one's turn is kept", () => {
    const room = new BodyRoom({ request_bytes: 10, request_bytes_in_flight: 20 });
    const entered: string[] = [];
    const claim = (tenant: string, bytes: number) =>
      room.claim({ kind: 'key', tenant, keyId: 'k' }, bytes, () => entered.push(`${tenant}${bytes}`));
    const [first] = [claim('a', 10), claim('a', 1), claim('b', 5), claim('c', 10), claim('d', 1)];
    expect(entered).toEqual(['a10', 'b5']);
    first.leave();
    first.leave();
    claim('e', 4);
    expect(entered).toEqual(['a10', 'b5', 'a1', 'c10', 'd1']);
  });

  test('are cut off when they stall, and not while they come slowly', () => {
    const [socket, onStall] = [{ bytesRead: 0 }, jest.fn()];
    jest.useFakeTimers();
    watchPace(socket, onStall);
    const stalls = [SMALL_BYTES, SMALL_BYTES, 1, 0].map((bytes) => {
      socket.bytesRead += bytes;
      jest.advanceTimersByTime(15_000);
      return onStall.mock.calls.length;
    });
    jest.useRealTimers();
    expect(stalls).toEqual([0, 0, 1, 1]);
  });

  test('take no room while their runs are at work', async () => {
    const thinking = gate();
    const agent = llm(() => [thinking, 'done'], { endUsers: true });
    const [ann, own] = [await api.token('ann'), await api.session(agent)];
    const running = ann.ok('POST', `/sessions/${own}/run`, '{"newMessage":"hi"}'.padEnd(MAX_BYTES));
    await until(async () => agent.prompts.length > 0 && !(await isRefused(ann)));
    thinking.open();
    expect((await running).output).toBe('done');
  });
});

describe('URLs and headers', () => {
  test.each([
    ['/nowhere', 404, 'not_found', '/docs'],
    ['/sessions/%zz', 400, 'invalid_request', 'url'],
    ['/sessions/%00', 400, 'invalid_request', 'id: '],
    ['/sessions/%ED%A0%80', 400, 'invalid_request', 'url'],
    [`/sessions/${'x'.repeat(300)}`, 400, 'invalid_request', 'id: '],
    ['/sessions?limit=0', 400, 'invalid_request', 'limit: '],
    ['/sessions?limit=1&limit=2', 400, 'invalid_request', 'limit: '],
    ['/sessions?user=ann', 400, 'invalid_request', 'user: Unknown'],
    [`/sessions?cursor=${'9'.repeat(20)}`, 400, 'invalid_request', 'cursor: '],
    ['/sessions/any/events?after=1e10', 400, 'invalid_request', 'after: '],
    ['/sessions/any/run/ws', 426, 'upgrade_required', 'WebSocket'],
  ])('%# is refused clearly', async (path, status, code, naming) => {
    expect(await api.send('GET', path)).toEqual(refusal(status, code, naming));
  });

  test('a header that we read is checked', async () => {
    const { invocationId } = await api.run(session);
    expect(await api.send('GET', `/runs/${invocationId}/events`, undefined, { 'last-event-id': 'x' })).toEqual(
      refusal(400, 'invalid_request', 'last-event-id'),
    );
    expect(await api.send('POST', RUN, { newMessage: 'hi' }, { 'idempotency-key': 'k'.repeat(257) })).toEqual(
      refusal(400, 'invalid_request', 'idempotency-key'),
    );
    expect(await api.send('GET', '/sessions', undefined, { authorization: api.key })).toEqual(
      refusal(401, 'unauthorized', 'Bearer'),
    );
  });

  test('what is not HTTP, or not a handshake, gets an error of the same shape', async () => {
    expect(await sendRaw('GET / HTTP/1.1', `Cookie: ${'x'.repeat(20_000)}`)).toEqual(
      refusal(431, 'headers_too_large', '16384 bytes'),
    );
    expect(await sendRaw('GET / HTTP/1.1', 'Content-Length: many')).toEqual(
      refusal(400, 'invalid_request', 'Content-Length'),
    );
    expect(await sendRaw(`GET /api/v1${RUN}/ws HTTP/1.1`, 'Connection: Upgrade', 'Upgrade: websocket')).toEqual(
      refusal(400, 'invalid_request', 'Sec-WebSocket-Key'),
    );
  });

  test('an offer of another protocol is passed over', async () => {
    const reply = await sendRaw(
      `GET /api/v1/sessions/${session} HTTP/1.1`,
      'Connection: Upgrade, close',
      'Upgrade: h2c',
    );
    expect(reply.body.sessionId).toBe(session);
  });
});

test('a bad frame gets an error and the socket stays open, until one is too large', async () => {
  const { socket, next, send } = await api.socket(session);
  for (const [frame, code] of [
    ['{', 'invalid_json'],
    [Buffer.from([0xff]), 'invalid_json'],
    ['[]', 'invalid_request'],
    [nested(65), 'too_deep'],
    ['{"type":"dance"}', 'invalid_request'],
    ['{"type":"run","newMessage":"hi","extra":1}', 'invalid_request'],
    ['{"type":"attach","invocationId":"\\u0000"}', 'invalid_request'],
    ['{"type":"resume","invocationId":"x","answers":[{"pauseId":"y"}]}', 'not_found'],
  ]) {
    socket.send(frame);
    expect([frame, (await next('error')).code]).toEqual([frame, code]);
  }
  send({ type: 'run', newMessage: 'hi' });
  await next('completed');
  send('x'.repeat(MAX_BYTES + 1));
  expect((await once(socket, 'close'))[0]).toBe(1009);
});

test("a tool's response with too many keys is kept whole, as text", async () => {
  const rows = Array.from({ length: 100_001 }, () => ({ a: 1 }));
  const own = await api.session(llm(calling(call('dump')), { tools: [tool('dump', {}, () => rows)] }));
  await api.run(own);
  expect((await api.ok('GET', `/sessions/${own}/artifacts`)).items).toMatchObject([
    { mimeType: 'text/plain', size: JSON.stringify(rows).length },
  ]);
});

test('a provider that is down fails the run with its cause, and the session goes on when it is back', async () => {
  const agent = llm(({ said }) => (said.includes('back') ? said.join('|') : [Promise.reject(new Error('down'))]));
  const own = await api.session(agent);
  expect(await api.run(own, 'lost?')).toMatchObject({
    status: 'failed',
    error: { code: 'model_unavailable', message: expect.stringContaining('puppet') },
  });
  expect((await api.run(own, 'back')).output).toMatch(/lost\?[^]*back/);
});

test('no route answers generated input with a 500', async () => {
  const { document, operations } = await readReference(server.url);
  const own = await furnish(world, 'fuzzed', 'setup', 'data');
  // Its own desk repeats the whole prompt, which would double with each run.
  await own.api.agent(
    llm(() => 'fine', { endUsers: true, clientWritable: ['note'] }),
    'desk',
  );
  // A budget, a limit or a suspension would turn all later requests away at the door.
  const isSetting = ({ route }: Request) => /^PATCH \/(settings|tenants)/.test(route);
  const apart = await furnish(world, 'apart', 'setup', 'data');
  const requests = [...protocolRequests(own), ...own.requests.filter((request) => !isSetting(request))];
  const walks = [
    [own.api, requests.filter(({ path }) => !path.endsWith('/ws'))],
    [apart.api, apart.requests.filter(isSetting).toReversed()],
  ] as const;
  const faults: object[] = [];
  const unreached: object[] = [];

  for (const [client, walk] of walks) {
    for (const valid of walk) {
      const operation = operations.find(({ method, path }) => `${method} ${path}` === valid.route);
      const sender = operation.description.includes('the admin key.') ? admin : client;
      const variants = await fc.sample(variantsOf(valid, operation, document), cases(valid.body ? 12 : 4));
      // Later requests need what a variant may have replaced.
      if (valid.method === 'PUT') variants.push(valid);
      // Public routes take 50 requests a second, which the variants before may have used up.
      const first = await until(async () => {
        const reply = await replyTo(sender, valid, document);
        return reply.status === 429 ? undefined : reply;
      });
      const replies = [first];
      for (const request of variants) replies.push(await replyTo(sender, request, document));
      faults.push(...replies.filter(({ isFault }) => isFault));
      if (first.status !== (valid.status ?? 200)) unreached.push(first);
    }
  }
  expect({ faults, unreached }).toEqual({ faults: [], unreached: [] });
}, 600_000);

test('no generated frame breaks a socket', async () => {
  const asking = await api.session(llm(calling(call('pay')), { tools: [tool('pay', { needsApproval: true })] }));
  const { invocationId, pauses } = await api.run(asking);
  const { frames, next, send, socket } = await api.socket(asking);
  for (const valid of [
    { type: 'attach', invocationId, after: 1 },
    { type: 'status', invocationId },
    { type: 'resume', invocationId, answers: [{ pauseId: pauses[0].id, decision: 'approve', args: {} }] },
    { type: 'cancel', invocationId },
    {
      type: 'run',
      sessionId: session,
      idempotencyKey: 'k',
      newMessage: { parts: [{ data: {} }] },
      stateDelta: { a: 1 },
    },
  ]) {
    for (const frame of [...(await fc.sample(spoiled(valid), cases(20))), valid]) send(JSON.stringify(frame ?? null));
  }
  send({ type: 'status', invocationId: 'last' });
  await next('status', (frame) => frame.invocationId === 'last');
  socket.close();
  expect(frames.filter(({ code }) => code === 'internal_error')).toEqual([]);
  expect(frames.map(({ type }) => type)).toEqual(expect.arrayContaining(['started', 'event', 'error']));
});

test("no generated answer of a tenant's provider breaks a run, or the usage report", async () => {
  const tool_calls = [{ index: 0, id: 'c', function: { name: 'exit_loop', arguments: '{}' } }];
  const annotations = [{ url_citation: { url: 'about:blank', title: 'a' } }];
  const delta = {
    content: 'a',
    reasoning: 'b',
    reasoning_details: [{ type: 'a', text: 'b' }],
    annotations,
    tool_calls,
  };
  const usage = { prompt_tokens: 2, completion_tokens: 1, cost: 1, prompt_tokens_details: { cached_tokens: 1 } };
  const chunk = { choices: [{ delta, finish_reason: 'stop' }], usage };
  let answer: unknown;
  const provider = createServer((request, response) => {
    request.resume();
    response
      .writeHead(200, { 'content-type': 'text/event-stream' })
      .end(`data: ${JSON.stringify(answer)}\n\ndata: [DONE]\n\n`);
  });
  await once(provider.listen(0, '127.0.0.1').unref(), 'listening');
  const host = `127.0.0.1:${(provider.address() as AddressInfo).port}`;
  const own = new Client(
    server.url,
    (await admin.ok('POST', '/tenants', { id: 'odd', grants: { egress: [host] } })).apiKey,
  );
  await own.ok('PUT', '/providers/odd', { kind: 'openai-compatible', baseUrl: `http://${host}/v1`, apiKey: 'key' });
  const appName = await own.agent({ type: 'llm', model: 'odd/a', maxSteps: 1 });
  const faults = [];
  for (const [i, sample] of (await fc.sample(spoiled(chunk), cases(25))).entries()) {
    answer = sample;
    const { error, usage: counted } = await own.run(`s${i}`, 'go', { appName, userId: 'ann' });
    const isCounted = [counted.inputTokens, counted.outputTokens].every(
      (tokens) => Number.isInteger(tokens) && tokens >= 0,
    );
    if (error?.code === 'internal_error' || !isCounted) faults.push(JSON.stringify({ sample, counted }));
  }
  provider.close();
  expect(faults).toEqual([]);
  await until(async () => (await own.ok('GET', '/usage')).total.calls > 0);
}, 600_000);

test('no generated path or header breaks what is served outside the API', async () => {
  const text = textOf(
    '..',
    '/',
    '%',
    '%2e',
    '%00',
    '\\',
    'assets',
    '.js',
    '?',
    'bytes=',
    '-',
    '00-',
    '0'.repeat(16),
    ',',
  );
  const names = ['range', 'accept-encoding', 'if-none-match', 'origin', 'traceparent', 'tracestate', 'x-request-id'];
  const starts = fc.constantFrom('/', '/assets/', '/docs/', '/metrics?', '/api/v1/sessions?cursor=', '/api/v1/me?');
  for (const [start, rest, name, value] of await fc.sample(
    fc.tuple(starts, text, fc.constantFrom(...names), text),
    cases(60),
  )) {
    const headers = {
      authorization: `Bearer ${start === '/metrics?' ? admin.key : api.key}`,
      [name]: value.replaceAll(/[^ -~]/g, ''),
    };
    const response = await fetch(server.url + start + rest, { headers, redirect: 'manual' });
    await response.arrayBuffer();
    expect([start + rest, name, value, response.status < 500]).toEqual([start + rest, name, value, true]);
  }
});
