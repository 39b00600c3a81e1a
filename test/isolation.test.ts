import { describe, expect, test } from '@jest/globals';
import { finished, STARTED, startPeers } from './support/ag-ui-peer.ts';
import { Client, until } from './support/client.ts';
import { readReference } from './support/reference.ts';
import { furnish, type Request } from './support/route-walk.ts';
import { startWorld } from './support/world.ts';

const world = await startWorld({
  config: '[a2a]\nroot_tenant = "owner"\nroot_agent = "shopfront"',
  env: { LOG_LEVEL: 'debug' },
});
const { server, admin } = world;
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
