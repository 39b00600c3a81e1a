import { describe, expect, test } from '@jest/globals';
import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from 'jose';
import { hash } from 'node:crypto';
import { once } from 'node:events';
import pg from 'pg';
import { WebSocket } from 'ws';
import { userMessage } from './support/a2a-client.ts';
import { Client, until } from './support/client.ts';
import { startSite } from './support/loopback-site.ts';
import { call, calling, gate } from './support/puppets.ts';
import { startKeelson } from './support/server.ts';
import { query } from './support/services.ts';
import { startWorld } from './support/world.ts';

const { admin, server, llm, tool, tenant, replica, puppets, databaseUrl } = await startWorld();
const second = await replica();

const statusOf = async (client: Client, method = 'GET', path = '/me', body?: object) =>
  (await client.send(method, path, body)).status;
const ends = (client: Client) => until(async () => (await statusOf(client)) === 401);
const idOf = async (client: Client): Promise<string> => (await client.ok('GET', '/me')).tenant;
const rpc = (method: string, params: object) => ({ jsonrpc: '2.0', id: 1, method, params });
const PROTOCOL_HEADERS = { accept: 'application/json, text/event-stream', 'a2a-version': '1.0' };

async function keyFrom(maker: Client, fields: object = {}, path = '/keys') {
  const made = await maker.ok('POST', path, fields);
  return Object.assign(new Client(server.url, made.apiKey), { id: made.id, made });
}

describe('a key', () => {
  test.concurrent('tells what it is, as every credential does, and is listed without its text', async () => {
    const api = await tenant();
    const id = await idOf(api);
    const key = await keyFrom(api, { name: 'backend', scopes: ['read', 'run'], ttlSeconds: 600 });
    const { apiKey: _shown, ...listed } = key.made;
    const { expiresAt } = listed;
    expect(await key.ok('GET', '/me')).toEqual({
      kind: 'key',
      tenant: id,
      keyId: key.id,
      scopes: ['run', 'read'],
      expiresAt,
    });
    expect(await admin.ok('GET', '/me')).toEqual({ kind: 'admin' });
    const ann = await key.token('ann', { claims: { plan: 'gold' }, ttlSeconds: 9000 });
    expect(await ann.ok('GET', '/me')).toEqual({ kind: 'user', tenant: id, userId: 'ann', expiresAt });

    const first = await api.ok('GET', '/keys?limit=1');
    expect(first.items).toMatchObject([{ id: listed.createdBy, name: 'first', scopes: ['manage', 'run', 'read'] }]);
    expect(await admin.ok('GET', `/tenants/${id}/keys?cursor=${first.nextCursor}`)).toEqual({
      items: [listed],
      nextCursor: null,
    });
  });

  test.concurrent('makes and ends no key that outranks it, and makes none that outlives it', async () => {
    const api = await tenant();
    const manager = await keyFrom(api, { scopes: ['manage'], ttlSeconds: 600 });
    const [runner, lasting] = [
      await keyFrom(api, { scopes: ['run'], ttlSeconds: 60 }),
      await keyFrom(api, { scopes: ['manage'] }),
    ];
    const attempts: [string, string, object?][] = [
      ['POST', '/keys', { scopes: ['manage', 'read'] }],
      ['POST', '/keys', { ttlSeconds: 700 }],
      ['POST', `/keys/${runner.id}/rotate`],
      ['POST', `/keys/${lasting.id}/rotate`, { ttlSeconds: 60 }],
      ['POST', `/keys/${manager.id}/rotate`, { ttlSeconds: 700 }],
      ['DELETE', `/keys/${runner.id}`],
      ['POST', '/tokens', { userId: 'sam', role: 'approver' }],
    ];
    for (const attempt of attempts) expect([attempt, await statusOf(manager, ...attempt)]).toEqual([attempt, 403]);
    expect((await keyFrom(manager)).made).toMatchObject({ scopes: ['manage'], expiresAt: manager.made.expiresAt });
    await manager.ok('DELETE', `/keys/${lasting.id}`);
    expect(await statusOf(lasting)).toBe(401);
  });

  test.concurrent('that was revoked makes no other on a replica that has yet to hear of it', async () => {
    const api = await tenant();
    const key = await keyFrom(api);
    await key.on(second).ok('GET', '/me');
    await api.ok('DELETE', `/keys/${key.id}`);
    expect(await statusOf(key.on(second), 'POST', '/keys')).toBe(401);
  });

  test.concurrent('that is rotated works, with its tokens, until its grace period ends', async () => {
    const old = await keyFrom(await tenant(), { name: 'deploy' });
    const ann = await old.token('ann');
    const rotations = await Promise.all(
      [server, second].map((on) => old.on(on).send('POST', `/keys/${old.id}/rotate`, { graceSeconds: 600 })),
    );
    const [{ body: made }, late] = rotations.toSorted((a, b) => a.status - b.status);
    expect([made.name, made.expiresAt, late.body.code]).toEqual(['deploy', undefined, 'key_rotated']);
    await until(async () => (await ann.ok('GET', '/me')).expiresAt < Date.now() / 1000 + 601);
    expect(await statusOf(old, 'POST', '/keys', { ttlSeconds: 700 })).toBe(403);

    const next = new Client(server.url, made.apiKey);
    const bob = await next.token('bob');
    const last = await keyFrom(next, { graceSeconds: 0 }, `/keys/${made.id}/rotate`);
    for (const client of [next, bob]) await ends(client.on(second));
    await keyFrom(last);
    expect(await query(databaseUrl, `SELECT FROM api_keys WHERE id = '${made.id}'`)).toEqual([]);
  });

  test.concurrent('that only reads can read over MCP, A2A and a socket, and start nothing', async () => {
    const api = await tenant();
    await api.agent(
      llm(() => 'hello'),
      'desk',
    );
    const { invocationId: id } = await api.run('chat', 'go', { appName: 'desk', userId: 'ann' });
    const reader = await keyFrom(api, { scopes: ['read'] });
    const send = { message: userMessage('go', { contextId: 'chat' }) };
    const calls: [string, unknown, number][] = [
      ['/mcp', rpc('tools/list', {}), 200],
      ['/mcp', rpc('tools/call', { name: 'desk', arguments: { message: 'go' } }), 403],
      ['/mcp', [rpc('tools/call', { name: 'desk', arguments: { message: 'go' } })], 403],
      ['/agents/desk/a2a', rpc('GetTask', { id }), 200],
      ['/agents/desk/a2a', rpc('SendMessage', send), 403],
      ['/agents/desk/a2a/message:send', { ...send, method: 'GetTask' }, 403],
      [`/agents/desk/a2a/tasks/${id}:cancel`, {}, 403],
    ];
    for (const [path, body, status] of calls)
      expect([path, body, (await reader.fetch('POST', path, body, PROTOCOL_HEADERS)).status]).toEqual([
        path,
        body,
        status,
      ]);

    const socket = await reader.socket('chat');
    socket.send({ type: 'attach', invocationId: id });
    await socket.next('completed');
    for (const frame of [
      { type: 'run', newMessage: 'go' },
      { type: 'cancel', invocationId: id },
    ]) {
      socket.send(frame);
      expect(await socket.next('error')).toMatchObject({ code: 'forbidden', details: { scopes: ['run'] } });
    }
    socket.socket.close();
    await expect((await keyFrom(api, { scopes: ['manage'] })).socket('chat')).rejects.toThrow('403');
  });
});

describe('what is open on another replica, and idle, is ended', () => {
  /** One waiting reply of each kind. Resolves to the way to wait for their ends. */
  async function openAll(api: Client, caller: Client) {
    const held = gate();
    let asked = 0;
    await api.agent(
      llm(() => (asked++, [held, 'too late']), { endUsers: true }),
      'desk',
    );
    await api.ok('POST', '/sessions', { appName: 'desk', userId: 'ann', sessionId: 'idle' });
    const far = caller.on(second);
    const messages = [{ id: 'm', role: 'user', content: 'go', parts: [{ type: 'text', text: 'go' }] }];
    const message = { appName: 'desk', userId: 'ann', newMessage: 'go' };
    const requests: Record<string, [string, object]> = {
      batch: ['/sessions/batch/run', message],
      sse: ['/sessions/sse/run/sse', message],
      agUi: ['/agents/desk/ag-ui', { threadId: 'thread', runId: 'r', messages }],
      chat: ['/agents/desk/chat', { id: 'chat', messages }],
      openAi: ['/openai/chat/completions', { model: 'desk', messages, stream: true }],
      openAiBatch: ['/openai/chat/completions', { model: 'desk', messages }],
      a2a: ['/agents/desk/a2a', rpc('SendStreamingMessage', { message: userMessage('go') })],
      a2aBatch: ['/agents/desk/a2a', rpc('SendMessage', { message: userMessage('go') })],
      mcp: ['/mcp', rpc('tools/call', { name: 'desk', arguments: { message: 'go' } })],
    };
    const replies = Object.entries(requests).map(async ([name, [path, body]]) => {
      const text = far
        .fetch('POST', path, body, PROTOCOL_HEADERS)
        .then(async (reply) => `${reply.status} ${await reply.text()}`);
      return [name, await text.catch(() => 'cut')];
    });
    const [follower, socket] = [await far.stream('GET', '/sessions/idle/events'), await far.socket('idle')];
    const closed = once(socket.socket, 'close');
    await until(() => asked === replies.length);
    return async () => {
      const [status, code] = [401, 'unauthorized'];
      const texts = Object.fromEntries(await Promise.all(replies));
      expect(texts).toEqual({
        batch: expect.stringMatching(`^${status} .*${code}`),
        sse: expect.stringMatching(`event: error\ndata: .*${code}`),
        agUi: expect.stringMatching(`RUN_ERROR.*${code}`),
        chat: expect.stringContaining('"type":"error"'),
        openAi: expect.stringContaining('invalid_api_key'),
        openAiBatch: expect.stringMatching('^401 .*authentication_error'),
        a2a: expect.stringMatching('^200 '),
        a2aBatch: expect.stringMatching(`^${status} `),
        mcp: expect.stringMatching('^(401 |cut)'),
      });
      expect(await follower.done).toMatchObject([{ code }]);
      expect([(await closed)[0], socket.frames]).toMatchObject([1008, [{ type: 'error', code }]]);
      held.open();
    };
  }

  test.concurrent('by revocation, and the run goes on', async () => {
    const api = await tenant();
    const key = await keyFrom(api);
    const ended = await openAll(api, await key.token('ann'));
    const bystander = await api.on(second).stream('GET', '/sessions/batch/events');
    await api.ok('DELETE', `/keys/${key.id}`);
    await ended();
    expect((await bystander.waitFor('run.finished')).status).toBe('completed');
    bystander.close();
    expect(second.output()).not.toContain('failed unexpectedly');
  });

  test.concurrent('by expiry', async () => {
    const api = await tenant();
    const key = await keyFrom(api);
    const ended = await openAll(api, key);
    await api.ok('POST', `/keys/${key.id}/rotate`, { graceSeconds: 1 });
    await ended();
    expect((await key.send('GET', '/me')).body.error).toContain('expired');
  });

  test.concurrent('by suspension, until the tenant is resumed', async () => {
    const api = await tenant();
    const [at, session, ann] = [
      `/tenants/${await idOf(api)}`,
      await api.session({ type: 'llm' }),
      await api.token('ann'),
    ];
    const [follower, socket] = [
      await api.on(second).stream('GET', `/sessions/${session}/events`),
      await ann.on(second).socket(session),
    ];
    await admin.ok('PATCH', at, { suspended: true });
    expect(await follower.done).toMatchObject([{ code: 'tenant_suspended' }]);
    expect((await socket.next('error')).code).toBe('tenant_suspended');
    for (const client of [api, ann])
      expect(await client.send('GET', '/me')).toMatchObject({ status: 403, body: { code: 'tenant_suspended' } });
    await admin.ok('PATCH', at, { suspended: false });
    await ann.ok('GET', '/me');
  });
});

describe("a token of the tenant's OIDC provider", () => {
  async function startProvider() {
    const published: object[] = [];
    const site = await startSite(({ url }, response) => {
      const discovery = { issuer: site.url, jwks_uri: `${site.url}/keys` };
      if (url === '/huge') return response.end(JSON.stringify({ keys: published, pad: ' '.repeat(300_000) }));
      return response.end(JSON.stringify(url === '/keys' ? { keys: published } : discovery));
    });
    async function newSigner(alg = 'ES256', isPublished = true) {
      const [{ publicKey, privateKey }, kid] = [await generateKeyPair(alg), crypto.randomUUID()];
      if (isPublished) published.push({ ...(await exportJWK(publicKey)), kid });
      return (more: object = {}) =>
        new SignJWT({ ...claims, ...more }).setProtectedHeader({ alg, kid }).sign(privateKey);
    }
    async function customer(oidc: object = {}, egress = [site.host, puppets.host]) {
      const api = await tenant();
      const id = await idOf(api);
      await admin.ok('PATCH', `/tenants/${id}`, { grants: { egress } });
      await api.ok('PATCH', '/settings', { oidc: { issuer: site.url, audience: 'shop', ...oidc } });
      return { api, id, as: (jwt: string) => new Client(server.url, `${id}.${jwt}`) };
    }
    const claims = { iss: site.url, aud: 'shop', sub: 'ann', exp: Math.floor(Date.now() / 1000) + 600 };
    return { site, published, claims, newSigner, customer, sign: await newSigner('RS256') };
  }

  test.concurrent('is an end user of the tenant that it names, whoever else claims the same provider', async () => {
    const { sign, customer, claims } = await startProvider();
    const [copycat, { api, id, as }] = [await customer(), await customer()];
    const peek = tool('peek', { headers: { 'x-plan': '{{auth.claims.plan}}' } });
    const session = await api.session(llm(calling(call('peek')), { tools: [peek], endUsers: true }));
    const jwt = await sign({ plan: 'gold', role: 'approver', tenant: copycat.id });
    expect(await as(jwt).ok('GET', '/me')).toEqual({ kind: 'user', tenant: id, userId: 'ann', expiresAt: claims.exp });
    const socket = await as(jwt).socket(session, true);
    socket.send({ type: 'run', newMessage: 'go' });
    await socket.next('completed');
    expect(peek.calls[0].headers['x-plan']).toBe('gold');
    for (const other of [copycat.as(jwt), as(await sign({ sub: 'bob' }))])
      expect(await statusOf(other, 'GET', `/sessions/${session}`)).toBe(404);

    await api.ok('PATCH', '/settings', { oidc: null });
    expect((await socket.next('error')).code).toBe('unauthorized');
    expect(await statusOf(as(jwt))).toBe(401);
  });

  test.concurrent('is not for a key to arrange that could not issue tokens itself', async () => {
    const { customer, site } = await startProvider();
    const manager = await keyFrom((await customer()).api, { scopes: ['manage'] });
    const refusal = await manager.send('PATCH', '/settings', { oidc: { issuer: site.url, audience: 'mine' } });
    expect(refusal).toMatchObject({ status: 403, body: { details: { scopes: ['run'] } } });
    await manager.ok('PATCH', '/settings', { oidc: null, corsOrigins: [] });
  });

  test.concurrent("ends with its user's erasure, as a key's token does, and a later one works", async () => {
    const { sign, customer } = await startProvider();
    const { api, as } = await customer();
    const session = await api.session(llm(() => 'hi', { endUsers: true }));
    const [ann, bob] = [await api.token('ann'), await api.token('bob')];
    const older = [ann, as(await sign({ iat: Math.floor(Date.now() / 1000) })), as(await sign())];
    const socket = await ann.on(second).socket(session);
    await api.ok('DELETE', '/users/ann?wait=0');
    for (const token of older) await ends(token.on(second));
    expect(await socket.next('error')).toMatchObject({ code: 'unauthorized' });
    const newer = [await api.token('ann'), as(await sign({ iat: Math.ceil(Date.now() / 1000) }))];
    for (const token of [bob, ...newer]) expect(await statusOf(token.on(second))).toBe(200);
  });

  test.concurrent('is refused unless its signature, algorithm and claims are right', async () => {
    const { sign, newSigner, customer, claims, published } = await startProvider();
    const secret = new Uint8Array(32);
    published.push({ ...(await exportJWK(secret)), kid: 'shared' });
    const { as } = await customer();
    const now = Math.floor(Date.now() / 1000);
    const faults = [
      { iss: 'https://other.example' },
      { aud: 'other' },
      { exp: now - 5 },
      { exp: undefined },
      { nbf: now + 600 },
      { sub: undefined },
      { sub: '\0' },
    ];
    const tokens = [
      ...(await Promise.all(faults.map(sign))),
      await (await newSigner('ES256', false))(),
      await new SignJWT(claims).setProtectedHeader({ alg: 'HS256', kid: 'shared' }).sign(secret),
      `${new UnsecuredJWT(claims).encode()}x`,
    ];
    const good = await sign();
    const refused = [...tokens.map(as), ...[good, `nobody.${good}`].map((text) => new Client(server.url, text))];
    expect(await Promise.all(refused.map((client) => statusOf(client)))).toEqual(refused.map(() => 401));
    expect(await statusOf(as(good))).toBe(200);

    const byMail = await customer({ userClaim: 'email' });
    const mail = async (isVerified: boolean) =>
      byMail.as(await sign({ email: 'ann@example.com', email_verified: isVerified })).send('GET', '/me');
    expect([(await mail(true)).body.userId, (await mail(false)).status]).toEqual(['ann@example.com', 401]);
  });

  test.concurrent('works with a new signing key at once, while unknown ones do not flood the provider', async () => {
    const { site, sign, newSigner, customer } = await startProvider();
    const { as } = await customer({ jwksUrl: `${site.url}/keys` });
    await as(await sign()).ok('GET', '/me');
    await as(await (await newSigner('EdDSA'))()).ok('GET', '/me');
    for (let i = 0; i < 5; i++) expect(await statusOf(as(await (await newSigner('ES256', false))()))).toBe(401);
    expect(site.visits.map(({ url }) => url)).toEqual(['/keys', '/keys']);
  });

  test.concurrent('is not checked against keys that are out of bounds', async () => {
    const { site, sign, customer } = await startProvider();
    const cases = {
      egress_denied: await customer({}, []),
      response_too_large: await customer({ jwksUrl: `${site.url}/huge` }),
      issuer_mismatch: await customer({ issuer: `${site.url}/other` }),
    };
    for (const [cause, { as }] of Object.entries(cases)) {
      for (const sub of ['ann', 'bob']) {
        const { status, body } = await as(await sign({ sub })).send('GET', '/me');
        expect([status, body.error]).toEqual([503, expect.stringContaining(cause)]);
      }
    }
    expect(site.visits.map(({ url }) => url)).toEqual(['/huge', '/other/.well-known/openid-configuration']);
  });
});

test.concurrent("a page may use a tenant's credentials only if that tenant lists its origin", async () => {
  const [origin, api, other] = ['https://shop.example', await tenant(), await tenant()];
  await api.ok('PATCH', '/settings', { corsOrigins: ['https://Shop.example/'] });
  const seen = ({ status, headers }: Response) => [status, headers.get('access-control-allow-origin')];
  const preflight = (from: string) =>
    fetch(`${second.url}/api/v1/sessions`, {
      method: 'OPTIONS',
      headers: { origin: from, 'access-control-request-method': 'POST' },
    });
  expect(seen(await preflight(origin))).toEqual([204, origin]);
  expect(seen(await preflight('https://other.example'))).toEqual([204, null]);

  const from = (client: Client, page = origin) => client.fetch('GET', '/me', undefined, { origin: page });
  const reply = await from(api);
  expect([...seen(reply), reply.headers.get('vary')]).toEqual([200, origin, 'Origin']);
  expect(reply.headers.get('access-control-expose-headers')).toMatch(/x-request-id.*retry-after/);
  expect(seen(await from(new Client(server.url, 'kl_wrong')))).toEqual([401, origin]);
  for (const client of [other, admin]) expect(seen(await from(client))).toEqual([403, null]);
  expect(seen(await from(other, server.url))).toEqual([200, null]);
  expect(seen(await fetch(`${server.url}/health`, { headers: { origin } }))).toEqual([200, null]);

  const connect = async (client: Client) => {
    const url = `${server.url.replace('http', 'ws')}/api/v1/sessions/${await client.session({ type: 'llm' })}/run/ws`;
    const socket = new WebSocket(url, ['keelson', `bearer.${client.key}`], { origin });
    await once(socket, 'open');
    socket.close();
  };
  await connect(api);
  await expect(connect(other)).rejects.toThrow('403');
});

test.concurrent('a download link ends with the key that it came from, and rests during a suspension', async () => {
  const api = await tenant();
  const [key, at] = [await keyFrom(api), `/tenants/${await idOf(api)}`];
  const file = `/sessions/${await api.session({ type: 'llm' })}/artifacts/file`;
  await api.ok('PUT', file, 'text');
  const [lasting, ...ending] = await Promise.all(
    [api, key, await key.token('ann')].map(async (asker) => (await asker.ok('POST', `${file}/link`)).url),
  );
  const download = async (url: string) => (await fetch(url)).status;
  expect(await Promise.all(ending.map(download))).toEqual([200, 200]);
  await api.ok('DELETE', `/keys/${key.id}`);
  expect(await Promise.all([lasting, ...ending].map(download))).toEqual([200, 404, 404]);
  await admin.ok('PATCH', at, { suspended: true });
  expect(await download(lasting)).toBe(403);
  await admin.ok('PATCH', at, { suspended: false, limits: { userRequestsPerMinute: 1 } });
  await until(async () => (await download(lasting)) === 429);
});

describe('the audit log', () => {
  const logOf = async (client: Client, filter = '') => (await client.ok('GET', `/audit?${filter}`)).items.toReversed();

  test.concurrent('says who changed what, without values, and nothing of reads and refusals', async () => {
    const api = await tenant();
    const id = await idOf(api);
    const key = await keyFrom(api, { name: 'deploy' });
    await key.agent({ type: 'llm' }, 'desk');
    await key.agent({ type: 'llm' }, 'desk-2');
    await key.ok('PUT', '/secrets/token', { value: 'hush' });
    await key.run('chat', 'go', { appName: 'desk', userId: 'ann' });
    expect(await statusOf(key, 'PUT', '/agents/desk', { type: 'nonsense' })).toBe(400);
    await admin.ok('PATCH', `/tenants/${id}`, { suspended: false });
    await key.ok('DELETE', `/keys/${key.id}`);

    const log = await logOf(api);
    expect(
      log.map(({ actor, action, target, outcome }) => [actor.name ?? actor.kind, action, target, outcome].join(' ')),
    ).toEqual([
      `admin POST /tenants tenants/${id} done`,
      `first POST /keys keys/${key.id} done`,
      'deploy PUT /agents/{name} agents/desk done',
      'deploy PUT /agents/{name} agents/desk-2 done',
      'deploy PUT /secrets/{name} secrets/token done',
      `admin PATCH /tenants/{id} tenants/${id} done`,
      `deploy DELETE /keys/{keyId} keys/${key.id} done`,
    ]);
    expect(JSON.stringify(log)).not.toMatch(/hush|kl_/);
    expect(await logOf(api, 'target=agents/desk')).toMatchObject([{ actor: { id: key.id }, details: { version: 1 } }]);
    expect(await logOf(api, `actor=${key.id}&action=PUT /agents/{name}`)).toEqual(log.slice(2, 4));
    expect(await logOf(api, `from=${log[0].time - 1}&to=${log[0].time - 0.5}`)).toEqual([]);
    expect(await logOf(api, `limit=2&cursor=${(await api.ok('GET', '/audit?limit=2')).nextCursor}`)).toEqual(
      log.slice(3, 5),
    );
    expect(await logOf(admin, `target=tenants/${id}`)).toMatchObject([
      { action: 'POST /tenants' },
      { details: { fields: ['suspended'] } },
    ]);
    expect(await logOf(admin, 'target=secrets')).toEqual([]);
  });

  test.concurrent('shows an export, and an erasure without the id of who was erased', async () => {
    const api = await tenant();
    await (await api.fetch('GET', '/export')).text();
    await api.ok('DELETE', '/users/ann?wait=0');
    await until(async () => (await logOf(api, 'target=export'))[0].outcome === 'done');
    expect(await logOf(api, 'target=users')).toMatchObject([{ target: `users/${hash('sha256', 'ann')}` }]);
  });

  test.concurrent('says who approved or denied a call, once', async () => {
    const api = await tenant();
    const pay = tool('pay', { needsApproval: true });
    const session = await api.session(llm(calling(call('pay')), { tools: [pay] }));
    const [run, sam] = [await api.run(session), await api.token('sam', { role: 'approver' })];
    await Promise.all([server, second].map((on) => sam.on(on).answer(run, { decision: 'approve' })));
    const again = await api.run(session);
    const socket = await api.socket(session);
    socket.send({
      type: 'resume',
      invocationId: again.invocationId,
      answers: [{ pauseId: again.pauses[0].id, decision: 'deny' }],
    });
    await socket.next('completed');
    socket.socket.close();
    expect((await logOf(api)).slice(2)).toMatchObject([
      { action: 'POST /tokens', target: 'approvers/sam' },
      {
        action: 'approve',
        actor: { kind: 'approver', id: 'sam' },
        target: `runs/${run.invocationId}`,
        details: { tool: 'pay' },
      },
      { action: 'deny', actor: { kind: 'key', name: 'first' } },
    ]);
  });

  test.concurrent('lets nothing happen that it cannot record', async () => {
    const api = await tenant();
    const pay = tool('pay', { needsApproval: true });
    const run = await api.run(await api.session(llm(calling(call('pay')), { tools: [pay] })));
    await query(databaseUrl, `ALTER TABLE audit_entries ADD CHECK (tenant <> '${await idOf(api)}') NOT VALID`);
    expect(await statusOf(api, 'PUT', '/secrets/token', { value: 'hush' })).toBe(500);
    expect((await api.answer(run, { decision: 'approve' })).status).toBe(500);
    expect((await api.ok('GET', '/secrets')).items).toEqual([]);
    expect([(await api.ok('GET', '/pauses')).items.length, pay.calls]).toEqual([1, []]);
  });
});

test.concurrent.each(['public/default/agents/none/a2a/.well-known/agent-card.json', 'oauth/callback?state=default.0'])(
  'strangers may ask for %s only so often',
  async (path) => {
    const ask = async () => (await fetch(`${second.url}/api/v1/${path}`, { method: 'HEAD' })).status;
    expect(await ask()).not.toBe(429);
    await until(async () => (await Promise.all(Array.from({ length: 100 }, ask))).includes(429));
  },
);

test('requests without a valid credential share their look-ups', async () => {
  const blocker = new pg.Client(databaseUrl);
  await blocker.connect();
  // Each look-up that is made now keeps its connection, and there are more requests than connections.
  await blocker.query('BEGIN; LOCK api_keys, sign_in_codes, tenants');
  const url = `${server.url}/api/v1`;
  const replies = Array.from({ length: 15 }, (_, i) => [
    fetch(`${url}/me`, { headers: { authorization: `Bearer kl_${i}` } }),
    fetch(`${url}/me`, { headers: { authorization: `Bearer nobody${i}.a.b.c` } }),
    fetch(`${url}/me`, { method: 'OPTIONS', headers: { origin: `https://${i}.example` } }),
    fetch(`${url}/sign-ins`, { method: 'POST', body: JSON.stringify({ code: `code${i}` }) }),
  ]).flat();
  const waiting = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
  try {
    await until(async () => (await query(databaseUrl, waiting)).length >= 4);
    await admin.ok('GET', '/audit');
  } finally {
    await blocker.end();
  }
  const statuses = (await Promise.all(replies)).map(({ status }) => status);
  expect(statuses).toEqual(Array.from({ length: 15 }, () => [401, 401, 204, 401]).flat());
});

test.concurrent("only a server on its developer's machine prints a sign-in link, and it works once", async () => {
  expect(server.output()).not.toContain('#sign-in');
  const local = await startKeelson();
  try {
    const [, code] = await until(() => new RegExp(`${local.url}/#sign-in=(\\S+)`).exec(local.output()));
    const signIn = (text: string) =>
      fetch(`${local.url}/api/v1/sign-ins`, { method: 'POST', body: JSON.stringify({ code: text }) });
    expect([(await signIn('wrong')).status, (await signIn('x'.repeat(5000))).status]).toEqual([401, 413]);
    const replies = (await Promise.all([signIn(code), signIn(code)])).toSorted((a, b) => a.status - b.status);
    expect(replies.map(({ status }) => status)).toEqual([200, 401]);
    const { apiKey, expiresAt }: any = await replies[0].json();
    const client = new Client(local.url, apiKey);
    expect(await client.ok('GET', '/me')).toMatchObject({ tenant: 'default', expiresAt });
    expect((await client.ok('GET', '/audit')).items).toMatchObject([
      { action: 'POST /sign-ins', actor: { name: 'console' } },
    ]);
    expect(await client.ok('POST', '/keys', { name: 'lasting' })).not.toHaveProperty('expiresAt');
  } finally {
    await local.stop();
  }
}, 60_000);
