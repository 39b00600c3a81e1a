import { describe, expect, test } from '@jest/globals';
import { finished, STARTED, startPeers } from './support/ag-ui-peer.ts';
import { Client, until } from './support/client.ts';
import { documentOf } from './support/api-documents.ts';
import { startSite } from './support/loopback-site.ts';
import { says, startMcp } from './support/mcp-servers.ts';
import { call, calling } from './support/puppets.ts';
import { readReference } from './support/reference.ts';
import { furnish, type Request } from './support/route-walk.ts';
import { query } from './support/services.ts';
import { skillMd } from './support/skill-files.ts';
import { startWorld } from './support/world.ts';

const world = await startWorld({
  config: '[a2a]\nroot_tenant = "owner"\nroot_agent = "shopfront"',
  env: { LOG_LEVEL: 'debug' },
});
const { server, admin, llm, databaseUrl } = world;
const { host, peer } = await startPeers();
const { document, operations } = await readReference(server.url);

describe('on every route', () => {
  const [SETUP, DATA] = ['markedsetup', 'markeddata'];
  const PROTOCOL_ERROR = /"error":\{"code":-|"isError":true|"RUN_ERROR"|"type":"error"/;
  const operationOf = ({ route }: Request) => operations.find(({ method, path }) => `${method} ${path}` === route);
  const takes = (request: Request): string => operationOf(request).description;

  /** Without a client, it has no credential. */
  async function send(client: Client | undefined, { method, path, body, headers }: Request) {
    if (path.endsWith('/ws')) return attach(client ?? new Client(server.url, 'none'), path.split('/')[2], body);
    const response = await fetch(`${server.url}${path in document.paths ? '' : '/api/v1'}${path}`, {
      method,
      headers: {
        ...(client && { authorization: `Bearer ${client.key}` }),
        'content-type': 'application/json',
        ...headers,
      },
      body: typeof body === 'object' ? JSON.stringify(body) : (body as string),
    });
    return { request: `${method} ${path}`, status: response.status, text: await response.text() };
  }

  async function attach(client: Client, session: string, frame: unknown) {
    const opened = await client.socket(session).catch((error: Error) => error);
    if (!('frames' in opened)) return { request: 'ws', status: Number(opened.message.slice(-3)), text: '' };
    opened.send(frame);
    await until(() => opened.frames.some(({ type }) => type === 'waiting' || type === 'error'));
    opened.socket.close();
    return { request: 'ws', status: 200, text: JSON.stringify(opened.frames) };
  }

  async function walk(requests: Request[], clientFor: (request: Request) => Client | undefined) {
    const replies = [];
    for (const request of requests) replies.push(await send(clientFor(request), request));
    return replies;
  }

  test("nobody reads or changes what is another tenant's or another user's", async () => {
    const own = await furnish(world, 'owner', SETUP, DATA);
    const neighbour = await furnish(world, 'neighbour', 'theirsetup', 'theirdata');
    const { requests } = own;
    expect(new Set(requests.map(({ route }) => route))).toEqual(
      new Set(operations.map(({ method, path }) => `${method} ${path}`)),
    );
    const owner = (request: Request) => (takes(request).includes('the admin key.') ? admin : own.api);
    const reads = requests.filter(({ method, varies }) => method === 'GET' && !varies);
    const before = await walk(reads, owner);
    for (const marker of [SETUP, DATA]) expect(JSON.stringify(before)).toContain(marker);

    const strangers = {
      nobody: undefined,
      'another user': await own.api.token('bob'),
      'an approver': await own.api.token('sam', { role: 'approver' }),
      "another tenant's Ann": await neighbour.api.token('ann'),
      'another tenant': neighbour.api,
      // By now it has deleted its own things of the same names.
      'another tenant, again': neighbour.api,
    };
    const withoutCredential = await walk(
      requests.filter((request) => operationOf(request).security),
      () => undefined,
    );
    expect(withoutCredential.filter(({ status }) => status !== 401)).toEqual([]);
    const theirs = requests.map((request) => ({ ...request, ...request.guess }));
    for (const [who, client] of Object.entries(strangers)) {
      const leaks = (await walk(theirs, () => client)).filter(({ text }) => text.includes('marked'));
      expect([who, leaks]).toEqual([who, []]);
    }
    expect(await walk(reads, owner)).toEqual(before);

    const refused = (await walk(requests, owner)).filter(
      ({ status, text }, index) =>
        status !== (requests[index].status ?? 200) || (status === 200 && PROTOCOL_ERROR.test(text)),
    );
    expect(refused).toEqual([]);
  }, 120_000);

  test('a key is let in by the scopes that the reference names, and one that only reads changes nothing', async () => {
    const own = await furnish(world, 'scoped', SETUP, DATA);
    const scopesOf = (request: Request): string[] | undefined => operationOf(request)['x-scopes'];
    const requests = own.requests.filter(scopesOf);
    const reads = requests.filter(({ method, varies }) => method === 'GET' && !varies);
    const keys = {};
    for (const scope of ['manage', 'run', 'read'])
      keys[scope] = new Client(server.url, (await own.api.ok('POST', '/keys', { scopes: [scope] })).apiKey);
    const before = await walk(reads, () => own.api);

    for (const [scope, key] of Object.entries<Client>(keys)) {
      const lacking = requests.filter(
        (request) =>
          !scopesOf(request)!.includes(scope) && !(scope === 'read' && takes(request).includes('only reads')),
      );
      expect(lacking.length).toBeGreaterThan(20);
      const admitted = (await walk(lacking, () => key)).filter(({ status }) => status !== 403);
      expect([scope, admitted]).toEqual([scope, []]);
    }
    const replies = await walk(requests, () => keys['read']);
    const refusedReads = replies.filter(({ status }, index) => requests[index].method === 'GET' && status === 403);
    expect(refusedReads.map(({ request }) => request)).toEqual(['GET /keys']);
    expect(await walk(reads, () => own.api)).toEqual(before);
  }, 60_000);

  test('an end user gets their own data, and nothing that the tenant has set up', async () => {
    const own = await furnish(world, 'shop', SETUP, DATA);
    const hooks = `/agents/desk/a2a/tasks/${own.asked}/pushNotificationConfigs`;
    const replies = await walk(own.requests, () => own.ann);
    expect(replies.filter(({ text }) => text.includes(DATA)).length).toBeGreaterThan(20);
    expect(replies.filter(({ text }) => text.includes(SETUP))).toEqual([]);
    expect((await own.api.ok('GET', hooks)).configs).toMatchObject([own.receiver]);
  }, 60_000);

  test('an end user is not told which part of a definition is broken', async () => {
    const own = await furnish(world, 'broken', SETUP, DATA);
    await own.api.ok('PUT', `/providers/${SETUP}`, {
      kind: 'openai-compatible',
      baseUrl: `http://${world.puppets.host}`,
    });
    for (const name of ['desk', 'office'])
      await own.api.agent({ type: 'llm', model: `${SETUP}/m`, endUsers: true }, name);
    await own.api.ok('DELETE', `/providers/${SETUP}`);
    expect((await own.api.send('POST', '/sessions/chat/run', { newMessage: 'go' })).body.error).toContain(SETUP);
    const replies = await walk(own.requests, () => own.ann);
    expect(replies.filter(({ text }) => text.includes(SETUP))).toEqual([]);
  }, 60_000);
});

test("an end user's message does not answer a question that is for staff", async () => {
  const interrupts = [{ id: 'i', reason: 'input_required', metadata: { keelson: { by: 'staff' } } }];
  const { url, requests } = peer(() => [STARTED, finished({ outcome: { type: 'interrupt', interrupts } })]);
  const { apiKey } = await admin.ok('POST', '/tenants', { id: 'asker', grants: { egress: [host] } });
  const api = new Client(server.url, apiKey);
  const session = await api.session({ type: 'remote', protocol: 'ag-ui', url, endUsers: true });
  const ann = await api.token('ann');
  const asked = await ann.run(session);
  expect(asked.pauses).toMatchObject([{ kind: 'input', by: 'staff' }]);
  expect((await ann.run(session, 'from Ann')).invocationId).not.toBe(asked.invocationId);
  await api.run(session, 'from staff');
  const answers = JSON.stringify(requests.map(({ resume }) => resume));
  expect([answers.includes('from Ann'), answers.includes('from staff')]).toEqual([false, true]);
});

test('a credential is sent to its server, and appears in no reply, event, log line or table', async () => {
  const MARK = 'hushhush';
  const planted: string[] = [];
  const secret = (place: string) => planted[planted.push(`${MARK}-${place}-${planted.length}.`) - 1];
  const paths = { '/thing': { get: { operationId: 'act', responses: {} } } };
  /** It quotes what it was sent, as servers do with a credential that they refuse. */
  const site = await startSite(({ url, headers, body }, response) => {
    const basic = Buffer.from(headers.authorization?.split('Basic ')[1] ?? '', 'base64').toString();
    const quote = `Refused: ${url} ${Object.values(headers).join(' ')} ${basic} ${url.includes('token') ? body : ''}`;
    const reply = (status: number, json: object) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(json));
    const stream = (...events: object[]) =>
      response
        .writeHead(200, { 'content-type': 'text/event-stream' })
        .end(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''));
    const [, mood, kind] = url.split(/[/?]/);
    const isGood = mood === 'good';
    if (url.endsWith('agent-card.json')) {
      const supportedInterfaces = [
        { url: `${site.url}/${mood}/a2a`, protocolBinding: 'JSONRPC', protocolVersion: '1.0' },
      ];
      return reply(200, { name: 'peer', supportedInterfaces, capabilities: {} });
    }
    if (mood === 'bad' && kind === 'a2a')
      return reply(200, { jsonrpc: '2.0', id: JSON.parse(body).id, error: { code: -32_602, message: quote } });
    if (mood === 'bad') return reply(400, { error: { message: quote }, error_description: quote });
    if (kind === 'spec') return reply(200, documentOf(paths));
    if (kind === 'token') return reply(200, { access_token: secret('access'), token_type: 'Bearer' });
    if (kind === 'model')
      return stream(
        isGood ? { choices: [{ delta: { content: 'ok' }, finish_reason: 'stop' }] } : { error: { message: quote } },
      );
    if (kind === 'ag-ui') {
      const run = { threadId: 't', runId: 'r' };
      return stream(
        { type: 'RUN_STARTED', ...run },
        isGood ? { type: 'RUN_FINISHED', ...run, result: 'ok' } : { type: 'RUN_ERROR', message: quote },
      );
    }
    if (kind === 'a2a') {
      const message = { messageId: 'm', role: 'ROLE_AGENT', parts: [{ text: isGood ? 'ok' : quote }] };
      const task = { id: 't', contextId: 'c', status: { state: 'TASK_STATE_FAILED', message } };
      return reply(200, { jsonrpc: '2.0', id: JSON.parse(body).id, result: isGood ? { message } : { task } });
    }
    // Lists link to their next page with the query that they were asked with.
    return isGood ? reply(200, { next: url }) : reply(403, { error: quote });
  });
  const mcp = await startMcp('2026', (tools) =>
    tools.registerTool('act', {}, () => {
      const { url, headers } = mcp.visits.at(-1)!;
      return url === '/good' ? says('ok') : { ...says(`Refused: ${Object.values(headers).join(' ')}`), isError: true };
    }),
  );
  const database = new URL(databaseUrl);
  const grants = { providers: ['*'], egress: [site.host, mcp.host, database.host] };
  const api = new Client(server.url, (await admin.ok('POST', '/tenants', { id: 'keeper', grants })).apiKey);
  const replies: unknown[] = [];
  const ask = async (method: string, path: string, body?: unknown) => {
    const reply = await api.send(method, path, body);
    replies.push({ path, ...reply });
    return reply;
  };
  const outcomes: Record<string, string> = {};
  async function use(name: string, definition: object) {
    const saved = await ask('PUT', `/agents/${name}`, definition);
    if (saved.status !== 200) return void (outcomes[name] = saved.body.code);
    const { body } = await ask('POST', `/sessions/${name}/run`, { appName: name, userId: 'ann', newMessage: 'go' });
    outcomes[name] = body.status;
    await ask('GET', `/sessions/${name}`);
  }

  await ask('PUT', '/secrets/shared', { value: secret('shared') });
  await ask('PUT', '/secrets/own', { value: secret('own'), userId: 'ann' });
  await ask('PUT', '/skills/acting', { files: { 'SKILL.md': skillMd('acting') } });
  const headers = (place: string) => ({ 'x-key': secret(place), 'x-shared': { secret: 'shared' } });
  const http = (mood: string) => ({
    type: 'http',
    name: 'act',
    url: `${site.url}/${mood}/http`,
    headers: {
      ...headers('http'),
      authorization: `Bearer ${secret('bearer')}`,
      'x-own': { secret: 'own', scope: 'user' },
    },
  });
  const remote = (protocol: string, mood: string) => ({
    type: 'remote',
    protocol,
    url: `${site.url}/${mood}/${protocol}`,
    headers: headers(protocol),
  });
  const alone = (tool: object, fields = {}) => ({ type: 'tool', tool, call: 'act', ...fields });

  // "bad" refuses by the status, and "sour" in the protocol's own way.
  for (const mood of ['good', 'bad', 'sour']) {
    const at = `${site.url}/${mood}`;
    await ask('PUT', `/providers/${mood}`, {
      kind: 'openai-compatible',
      baseUrl: `${at}/model`,
      apiKey: secret('model'),
      headers: headers('model'),
    });
    const openapi = (auth: object) =>
      alone({ type: 'openapi', spec: documentOf(paths), baseUrl: `${at}/api`, auth, headers: headers('openapi') });
    const agents = {
      model: { type: 'llm', model: `${mood}/m` },
      http: alone(http(mood)),
      bearer: openapi({ type: 'bearer', token: secret('token') }),
      basic: openapi({ type: 'basic', username: 'u', password: secret('password') }),
      ...Object.fromEntries(
        ['header', 'query', 'cookie'].map((place) => [
          place,
          openapi({ type: 'api_key', in: place, name: 'k', key: secret(place) }),
        ]),
      ),
      client: openapi({
        type: 'client_credentials',
        clientId: 'c',
        clientSecret: secret('client'),
        tokenUrl: `${at}/token`,
      }),
      spec: alone({ type: 'openapi', specUrl: `${at}/spec`, specHeaders: headers('spec'), baseUrl: `${at}/api` }),
      mcp: alone({
        type: 'mcp',
        name: 'peer',
        rename: { act: 'act' },
        url: mood === 'bad' ? at : `${mcp.url}/${mood}`,
        headers: headers('mcp'),
        auth: { type: 'bearer', token: secret('mcp') },
      }),
      agui: remote('ag-ui', mood),
      a2a: remote('a2a', mood),
    };
    for (const [name, definition] of Object.entries(agents)) await use(`${mood}-${name}`, definition);
  }
  for (const [name, outcome] of Object.entries(outcomes))
    expect([name, outcome]).toEqual([
      name,
      name.startsWith('good') ? 'completed' : name === 'bad-spec' ? 'invalid_openapi' : 'failed',
    ]);

  const inline = () => llm(calling(call('act')), { name: 'inner', tools: [http('bad')] });
  const choosing = (prompt) =>
    prompt.system.includes('Steps of') ? calling(call('act'))(prompt) : call('use_skill', { skill: 'only' });
  const router = llm(choosing, { type: 'router' });
  const holders = {
    sequential: { type: 'sequential', agents: [inline(), { ...remote('ag-ui', 'good'), name: 'far' }] },
    parallel: { type: 'parallel', agents: [inline(), alone(http('good'), { name: 'single' })] },
    loop: { type: 'loop', maxIterations: 1, agents: [inline()] },
    map: { type: 'map', over: '[1]', agent: inline() },
    router: { ...router, skills: [{ id: 'only', description: 'All.', agent: inline() }] },
    skill: {
      ...router,
      skills: [{ id: 'only', skill: 'acting', tools: [http('bad')] }],
    },
    worker: llm(calling(call('act')), { tools: [{ ...http('bad'), execution: 'worker' }] }),
  };
  for (const [name, definition] of Object.entries(holders)) {
    await use(name, definition);
    expect([name, outcomes[name]]).toEqual([name, 'completed']);
  }

  const { invocationId } = await api.run('good-http');
  for (const mood of ['good', 'bad']) {
    const authentication = { scheme: 'Bearer', credentials: secret('push') };
    const hooks = `/agents/good-http/a2a/tasks/${invocationId}/pushNotificationConfigs`;
    await ask('POST', hooks, { url: `${site.url}/${mood}/push`, token: secret('push'), authentication });
    await ask('GET', hooks);
  }
  const unsent = () => {
    const sent = [...site.visits, ...mcp.visits]
      .map((visit) => JSON.stringify(visit) + atob(visit.headers.authorization?.split('Basic ')[1] ?? ''))
      .join('');
    return planted.filter((value) => !sent.includes(value));
  };
  await until(() => site.visits.filter(({ url }) => url.endsWith('/push')).length >= 2);
  // The client that got no token made no call to put its entry's header on.
  expect(unsent()).toEqual([expect.stringContaining('-openapi-')]);

  const password = secret('sql');
  await query(databaseUrl, `CREATE ROLE ${database.pathname.slice(1)} LOGIN PASSWORD '${password}'`);
  const urls = {
    completed: `postgres://${database.pathname.slice(1)}:${password}@${database.host}/postgres`,
    failed: `postgres://nobody:${password}@${database.host}/postgres`,
  };
  for (const [outcome, url] of Object.entries(urls)) {
    await use(`sql-${outcome}`, alone({ type: 'sql', url }, { call: 'query', args: { sql: 'SELECT 1' } }));
    expect(outcomes[`sql-${outcome}`]).toBe(outcome);
  }

  const mistakes: [string, unknown][] = [
    ['/secrets/broken', `{"value": ${MARK}}`],
    ['/secrets/broken', { value: [MARK] }],
    ['/providers/broken', { kind: 'openai', baseUrl: `http://u:${MARK}@${site.host}` }],
    ['/providers/broken', { kind: 'vertex', project: 'p', location: 'l', serviceAccount: { private_key: MARK } }],
    ['/agents/broken', alone({ type: 'sql', url: `mysql://u:${MARK}@${database.host}/d` })],
    ['/agents/broken', alone({ type: 'sql', url: `postgres://u:${MARK}#@[/d` })],
    ['/agents/broken', alone({ type: 'http', name: 'act', url: `http://u:${MARK}@${site.host}` })],
    ['/agents/broken', alone({ type: 'mcp', name: 'peer', url: `http://u:${MARK}@${site.host}` })],
    ['/agents/broken', alone({ type: 'openapi', spec: documentOf(paths), baseUrl: `http://u:${MARK}@${site.host}` })],
    ['/agents/broken', { ...remote('a2a', 'good'), url: `http://u:${MARK}@${site.host}` }],
  ];
  for (const [path, body] of mistakes) expect([body, (await ask('PUT', path, body)).status]).toEqual([body, 400]);

  for (const path of ['/agents', '/agents/skill/versions', '/providers', '/secrets', '/secrets?userId=ann'])
    expect((await ask('GET', path)).status).toBe(200);
  const tables = await query(
    databaseUrl,
    "SELECT format('%I.%I', schemaname, tablename) AS name FROM pg_tables WHERE schemaname !~ '^(pg_|information)'",
  );
  const everyRow = tables.map(({ name }) => `SELECT '${name} ' || t::text AS text FROM ${name} t`).join(' UNION ALL ');
  const rows = (await query(databaseUrl, everyRow)).map(({ text }) => text);
  const texts = [...replies.map((reply) => JSON.stringify(reply)), ...server.output().split('\n'), ...rows];
  expect(rows.some((row) => row.includes('[redacted]'))).toBe(true);
  const leak = new RegExp(`${MARK}[\\w-]*|${Buffer.from(MARK).toString('hex')}|${btoa(`u:${MARK}`).slice(0, 12)}`, 'g');
  expect(
    texts.flatMap((text) =>
      text.match(leak) ? [`${text.slice(0, 50)}: ${[...new Set(text.match(leak))].join(' ')}`] : [],
    ),
  ).toEqual([]);
}, 120_000);
