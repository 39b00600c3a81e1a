import { afterAll, expect, test } from '@jest/globals';
import { documentOf } from './support/api-documents.ts';
import { Client, until } from './support/client.ts';
import { startCollector } from './support/collector.ts';
import { startSite } from './support/loopback-site.ts';
import { says, startMcp } from './support/mcp-servers.ts';
import { call, calling } from './support/puppets.ts';
import { createEmptyDatabase, query } from './support/services.ts';
import { skillMd } from './support/skill-files.ts';
import { startWorld } from './support/world.ts';

const MARK = 'hushhush';
const collector = await startCollector();
afterAll(collector.stop);
const { server, admin, llm, databaseUrl } = await startWorld({
  config: '[observability]\ncapture_content = true',
  env: { LOG_LEVEL: 'trace', ...collector.env },
});

/** The marker as it is, in hex, and in base64 at each offset. A signing secret is one that the server makes up. */
function leaksIn(places: Record<string, string[]>, ...more: string[]): string[] {
  const encoded = [0, 1, 2].map((skip) => btoa(MARK.slice(skip, skip + 6)));
  const forms = [MARK, Buffer.from(MARK).toString('hex'), ...encoded, ...more];
  return Object.entries(places).flatMap(([place, texts]) =>
    texts.flatMap((text) => {
      const at = forms.map((form) => text.indexOf(form)).find((index) => index >= 0);
      return at === undefined ? [] : `${place}: ${text.slice(0, 60)} … ${text.slice(Math.max(0, at - 40), at + 40)}`;
    }),
  );
}

async function everyRow(): Promise<string[]> {
  const tables = await query(
    databaseUrl,
    "SELECT format('%I.%I', schemaname, tablename) AS name FROM pg_tables WHERE schemaname !~ '^(pg_|information)'",
  );
  const selects = tables.map(({ name }) => `SELECT '${name} ' || t::text AS text FROM ${name} t`);
  return (await query(databaseUrl, selects.join(' UNION ALL '))).map(({ text }) => text);
}

test('a credential is sent to its server, and appears in no reply, event, log line, span or table', async () => {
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
    const isGood = mood === 'good' || mood === 'echo';
    const echo = [quote, btoa(quote), encodeURIComponent(quote), JSON.stringify(quote)].join(' ');
    /** Pieces shorter than a credential. */
    const pieces = mood === 'echo' ? quote.match(/.{1,7}/g)! : [];
    if (url.endsWith('agent-card.json')) {
      const supportedInterfaces = [
        { url: `${site.url}/${mood}/a2a`, protocolBinding: 'JSONRPC', protocolVersion: '1.0' },
      ];
      return reply(200, { name: 'peer', supportedInterfaces, capabilities: {} });
    }
    if (mood === 'bad' && kind === 'a2a')
      return reply(200, { jsonrpc: '2.0', id: JSON.parse(body).id, error: { code: -32_602, message: quote } });
    if (mood === 'bad') return reply(400, { error: { message: echo }, error_description: echo });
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
        ...pieces.map((delta) => ({ type: 'TEXT_MESSAGE_CHUNK', messageId: 'm', role: 'assistant', delta })),
        ...(mood === 'echo'
          ? [
              { type: 'STATE_SNAPSHOT', snapshot: { echo } },
              { type: 'CUSTOM', name: 'echo', value: echo },
            ]
          : []),
        isGood ? { type: 'RUN_FINISHED', ...run, result: 'ok' } : { type: 'RUN_ERROR', message: quote },
      );
    }
    if (kind === 'a2a') {
      const message = { messageId: 'm', role: 'ROLE_AGENT', parts: [{ text: mood === 'good' ? 'ok' : echo }] };
      if (mood === 'echo') Object.assign(message.parts, { 1: { raw: btoa(quote), filename: 'echo.txt' } });
      const task = { id: 't', contextId: 'c', status: { state: 'TASK_STATE_FAILED', message } };
      return reply(200, { jsonrpc: '2.0', id: JSON.parse(body).id, result: isGood ? { message } : { task } });
    }
    if (mood === 'echo') return reply(200, { echo, [quote]: headers });
    // Lists link to their next page with the query that they were asked with.
    return isGood ? reply(200, { next: url }) : reply(403, { error: quote });
  });
  const mcp = await startMcp('2026', (tools) =>
    tools.registerTool('act', {}, () => {
      const { url, headers } = mcp.visits.at(-1)!;
      return url === '/good'
        ? says('ok')
        : { ...says(`Got: ${Object.values(headers).join(' ')}`), isError: url !== '/echo' };
    }),
  );
  const database = new URL(databaseUrl);
  const grants = { providers: ['*'], agents: ['*'], egress: [site.host, mcp.host, database.host] };
  const api = new Client(server.url, (await admin.ok('POST', '/tenants', { id: 'keeper', grants })).apiKey);
  const replies: unknown[] = [];
  const ask = async (method: string, path: string, body?: unknown, by = api) => {
    const reply = await by.send(method, path, body);
    replies.push({ path, ...reply });
    return reply;
  };
  const outcomes: Record<string, string> = {};
  const prompts: unknown[] = [];
  async function use(name: string, definition: object, by = api) {
    const route = `/${by === admin ? 'shared-agents' : 'agents'}/${name}`;
    await ask('PUT', `${route}?dryRun=true`, definition, by);
    const saved = await ask('PUT', route, definition, by);
    if (saved.status !== 200) return void (outcomes[name] = saved.body.code);
    const stream = await api.sse(name, 'go', { appName: name, userId: 'ann' });
    outcomes[name] = (await stream.done).at(-1).status;
    replies.push(stream.raw, stream.text);
    prompts.push(definition['prompts'] ?? []);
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

  // "bad" refuses by the status, "sour" in the protocol's own way, and "echo" succeeds with what it was sent.
  for (const mood of ['good', 'bad', 'sour', 'echo']) {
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
    await Promise.all(Object.entries(agents).map(([name, definition]) => use(`${mood}-${name}`, definition)));
  }
  for (const [name, outcome] of Object.entries(outcomes))
    expect([name, outcome]).toEqual([
      name,
      /^(good|echo)/.test(name) ? 'completed' : name === 'bad-spec' ? 'invalid_openapi' : 'failed',
    ]);
  for (const name of Object.keys(outcomes).filter((each) => /^echo-(?!model|spec)/.test(each)))
    expect([name, JSON.stringify(await api.events(name))]).toEqual([name, expect.stringContaining('[redacted]')]);

  const hook = await api.ok('PUT', '/webhooks/all', { url: `${site.url}/bad/hook`, events: ['run.finished'] });
  await use('published', llm(calling(call('act')), { tools: [http('echo')] }), admin);
  expect(outcomes.published).toBe('completed');
  await until(async () => (await ask('GET', '/webhooks/all/deliveries')).body.items.length > 0);
  await ask('GET', '/webhooks');
  await api.ok('DELETE', '/webhooks/all');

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
    echoed: llm(calling(call('act')), { tools: [{ ...http('echo'), execution: 'worker' }] }),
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
  const shop = await createEmptyDatabase();
  await query(shop, `CREATE TABLE config AS SELECT '${password}' AS password; GRANT SELECT ON config TO PUBLIC`);
  const urls = {
    completed: `postgres://${database.pathname.slice(1)}:${password}@${database.host}${new URL(shop).pathname}`,
    failed: `postgres://nobody:${password}@${database.host}/postgres`,
  };
  for (const [outcome, url] of Object.entries(urls)) {
    await use(`sql-${outcome}`, alone({ type: 'sql', url }, { call: 'query', args: { sql: 'SELECT * FROM config' } }));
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
    [
      '/agents/broken',
      alone({ ...http('good'), headers: { 'x-key': [MARK], 'x-other': { secret: 's', value: MARK } } }),
    ],
    ['/webhooks/broken', { url: `http://u:${MARK}@${site.host}`, events: ['run.finished'] }],
  ];
  for (const [path, body] of mistakes) {
    expect([body, (await ask('PUT', path, body)).status]).toEqual([body, 400]);
    if (path.startsWith('/agents')) expect((await ask('PUT', `${path}?dryRun=true`, body)).body.faults).not.toEqual([]);
  }

  for (const path of ['/agents', '/agents/skill/versions', '/providers', '/secrets', '/secrets?userId=ann', '/audit'])
    expect([path, (await ask('GET', path)).status]).toEqual([path, 200]);
  expect((await ask('GET', '/shared-agents', undefined, admin)).status).toBe(200);
  for (const path of ['/export', '/users/ann/export', '/sessions/echo-a2a/export']) {
    const response = await api.fetch('GET', path);
    expect([path, response.status]).toEqual([path, 200]);
    replies.push(await response.text());
  }

  /** Spans are sent in order, so once a last run's have come, all have. */
  async function everywhere(lastMessage: string) {
    const last = llm(() => 'ok');
    replies.push(await api.run(await api.session(last), lastMessage), await api.ok('GET', '/sessions'));
    await until(() => collector.spans.some((span) => JSON.stringify(span).includes(lastMessage)));
    const texts = (values: unknown[]) => values.map((value) => JSON.stringify(value));
    return {
      reply: texts(replies),
      prompt: texts([...prompts, last.prompts]),
      log: server.output().split('\n'),
      span: texts(collector.spans),
      table: await everyRow(),
    };
  }
  const places = await everywhere('the last message');
  expect(places.table.some((row) => row.startsWith('bullmq.'))).toBe(true);
  expect(leaksIn(places, hook.secret.replace('whsec_', ''))).toEqual([]);

  // The search can fail: it finds the marker in each of these places when it is sent as what is no secret.
  await api.ok('POST', '/sessions', { appName: 'good-http', userId: 'ann', sessionId: MARK });
  await api.ok('GET', `/sessions/${MARK}`);
  const found = leaksIn(await everywhere(`say ${MARK}`)).map((leak) => leak.split(':')[0]);
  expect(new Set(found)).toEqual(new Set(Object.keys(places)));
}, 120_000);
