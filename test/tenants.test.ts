import { describe, expect, test } from '@jest/globals';
import { Client, resultsOf, until } from './support/client.ts';
import { call, calling, gate } from './support/puppets.ts';
import { readReference } from './support/reference.ts';
import { query } from './support/services.ts';
import { startWorld } from './support/world.ts';

const extension = `
import { defineTool } from 'keelson';
import { z } from 'zod';
export default { tools: [defineTool({ name: 'house', description: '', input: z.object({}), execute: () => 1 })] };`;

const { api, admin, server, llm, tool, tenant, replica, puppets, databaseUrl } = await startWorld({
  config: 'extensions = ["./tools.ts"]',
  files: { 'tools.ts': extension },
});
const second = await replica();

const parrot = (fields = {}) => llm(({ said }) => said.join('|'), { endUsers: true, ...fields });
const statusOf = async (client: Client, method: string, path: string, body?: object) =>
  (await client.send(method, path, body)).status;

async function newTenant(id: string, grants?: object) {
  return new Client(server.url, (await admin.ok('POST', '/tenants', { id, grants })).apiKey);
}

/** Every row of every table, as text. */
async function dump(): Promise<string> {
  return (await query(databaseUrl, "SELECT schema_to_xml('public', true, false, '')::text AS rows"))[0].rows;
}

describe('credentials', () => {
  test('each open only the routes that the reference says they do', async () => {
    const callers = { stranger: new Client(server.url, 'kl_wrong'), admin, key: api, token: await api.token('ann') };
    const takes = { admin: /the admin key/, key: /tenant's API key/, token: /end user's token/ };
    const guarded = (await readReference(server.url)).operations.filter((operation) => operation.security);
    expect(guarded.length).toBeGreaterThan(40);
    for (const { method, path: template, description } of guarded) {
      const path = template.replaceAll(/{\w+}/g, '1');
      expect([path, (await fetch(`${server.url}/api/v1${path}`, { method })).status]).toEqual([path, 401]);
      for (const [who, client] of Object.entries(callers)) {
        // A token reaches only its own user, whom the key must not erase.
        const response = await client.fetch(method, who === 'token' ? path.replace('/users/1', '/users/ann') : path);
        await response.body?.cancel();
        const refusal = [401, 403].find((status) => status === response.status);
        const expected = who === 'stranger' ? 401 : takes[who].test(description) ? undefined : 403;
        expect([who, method, path, refusal]).toEqual([who, method, path, expected]);
      }
    }
  });

  test('are checked on a WebSocket, and not taken from a URL', async () => {
    const session = await api.session(parrot());
    await expect(new Client(server.url, 'kl_wrong').socket(session, true)).rejects.toThrow('401');
    await expect(admin.socket(session)).rejects.toThrow('403');
    expect((await fetch(`${server.url}/api/v1/sessions?access_token=${api.key}`)).status).toBe(401);
  });

  test('a token whose payload was changed is refused', async () => {
    const [header, payload, signature] = (await api.token('ann')).key.split('.');
    const raised = Buffer.from(payload, 'base64url').toString().replace('"user"', '"approver"');
    const forged = new Client(server.url, [header, Buffer.from(raised).toString('base64url'), signature].join('.'));
    expect(await statusOf(forged, 'GET', '/pauses')).toBe(401);
  });

  test('a token expires', async () => {
    const ann = await api.token('ann', { ttlSeconds: 1 });
    await until(async () => (await statusOf(ann, 'GET', '/sessions')) === 401);
    expect((await ann.send('GET', '/sessions')).body.error).toContain('expired');
  });

  test('a revoked key stops working on every replica, and so do its tokens, sockets and followed sessions', async () => {
    const old = (await newTenant('rotating')).on(second);
    const [{ id }] = (await admin.ok('GET', '/tenants/rotating/keys')).items;
    const fresh = new Client(server.url, (await admin.ok('POST', '/tenants/rotating/keys')).apiKey);
    const session = await old.session({ type: 'llm' });
    const [ann, socket] = [await old.token('ann'), await old.socket(session)];
    const follower = await ann.stream('GET', `/sessions/${session}/events`);
    await admin.ok('DELETE', `/tenants/rotating/keys/${id}`);

    for (const client of [old, ann]) await until(async () => (await statusOf(client, 'GET', '/sessions')) === 401);
    expect(await follower.done).toMatchObject([{ code: 'unauthorized' }]);
    expect((await socket.next('error')).code).toBe('unauthorized');
    await fresh.run(session);
  });

  test('keys, tokens and secrets reach neither the database in the clear, nor a reply, nor the log', async () => {
    const headers = {
      'x-named': { secret: 'named' },
      'x-inline': 'inline-hush',
      'x-own': { secret: 'own', scope: 'user' },
    };
    await api.ok('PUT', '/secrets/named', { value: 'named-hush' });
    await api.ok('PUT', '/secrets/own', { value: 'ann-hush', userId: 'ann' });
    const peek = tool('peek', { headers });
    const session = await api.session(llm(calling(call('peek')), { tools: [peek], endUsers: true }));
    const ann = await api.token('ann');
    const run = await ann.run(session);
    expect(peek.calls[0].headers).toMatchObject({
      'x-named': 'named-hush',
      'x-inline': 'inline-hush',
      'x-own': 'ann-hush',
    });

    const stored = await dump();
    expect(stored).toContain(run.invocationId);
    const seen = JSON.stringify([run, await api.ok('GET', '/agents'), await api.ok('GET', '/secrets')]);
    for (const secret of [api.key, admin.key, ann.key, '-hush'])
      expect([stored, seen, server.output()].filter((text) => text.includes(secret))).toEqual([]);
  });
});

describe('a tenant', () => {
  test('is created once', async () => {
    await newTenant('twice');
    expect(await admin.send('POST', '/tenants', { id: 'twice' })).toMatchObject({
      status: 409,
      body: { code: 'tenant_exists' },
    });
    expect(await statusOf(admin, 'PATCH', '/tenants/never', { grants: {} })).toBe(404);
  });

  test('has the built-in tools and the scripted model, and all else only while it is granted', async () => {
    const own = await newTenant('granted');
    const grant = (grants: object) => admin.ok('PATCH', '/tenants/granted', { grants });
    const plain = await own.session({ type: 'llm', model: 'scripted/demo', tools: ['calculator'] });
    expect((await own.run(plain, '6 * 7')).output).toContain('42');

    const reach = tool('reach');
    const agent = llm(calling(call('house'), call('reach')), { tools: ['house', reach] });
    const faultIn = async () => (await own.send('PUT', '/agents/a', agent)).body.details?.path;
    expect(await faultIn()).toBe('model');
    await grant({ providers: ['puppet'] });
    expect(await faultIn()).toMatch(/^tools\[0]/);
    await grant({ tools: ['house'] });
    const session = await own.session(agent);
    expect(resultsOf((await own.run(session)).events).filter((result) => result.errorCode)).toHaveLength(1);
    expect(reach.calls).toEqual([]);
    await grant({ egress: [puppets.host] });
    await own.run(session);
    expect(reach.calls).toHaveLength(1);

    await grant({ providers: [] });
    await until(
      async () => (await statusOf(own.on(second), 'POST', `/sessions/${session}/run`, { newMessage: 'go' })) === 400,
    );
  });

  test('keeps all of the changes that are made to its grants at once', async () => {
    await newTenant('busy');
    const grants = { providers: ['a'], tools: ['b'], agents: ['c'], egress: [puppets.host] };
    await Promise.all(
      Object.entries(grants).map(([list, names]) => admin.ok('PATCH', '/tenants/busy', { grants: { [list]: names } })),
    );
    expect((await admin.ok('GET', '/tenants')).items).toContainEqual(expect.objectContaining({ id: 'busy', grants }));
  });
});

describe('two tenants', () => {
  test('with the same names share neither store nor live stream, on two replicas', async () => {
    const held = gate();
    const sides = [];
    for (const word of ['left', 'right']) {
      const own = await tenant();
      await own.agent(
        llm(({ system, said }) => [`${system} `, held, said.join()], { instruction: '{{app:k}}' }),
        'same',
      );
      await own.ok('POST', '/sessions', {
        appName: 'same',
        userId: 'ann',
        sessionId: 'same',
        state: { 'app:k': word },
      });
      const followers = [server, second].map((on) => own.on(on).stream('GET', '/sessions/same/events'));
      sides.push({ word, own, followers: await Promise.all(followers) });
    }
    const runs = sides.map(({ word, own }) =>
      own.ok('POST', '/sessions/same/run', { newMessage: word }, { 'idempotency-key': 'same' }),
    );
    for (const follower of sides.flatMap((side) => side.followers)) await follower.waitFor('delta');
    held.open();
    expect((await Promise.all(runs)).map((run) => run.output)).toEqual(['left left', 'right right']);
    await sides[0].own.ok('POST', '/sessions/same/memory');

    for (const { word, own, followers } of sides) {
      for (const follower of followers) {
        await follower.waitFor('run.finished');
        follower.close();
        expect(follower.text).toBe(`${word} ${word}`);
        expect(follower.raw).not.toContain(word === 'left' ? 'right' : 'left');
      }
      const { memories } = await own.ok('GET', '/memory?appName=same&userId=ann&query=left');
      expect(memories.length > 0).toBe(word === 'left');
    }
    await sides[0].own.ok('DELETE', '/sessions/same');
    expect(await sides[1].own.events('same')).toHaveLength(4);
  });
});

describe.each([
  ['another tenant', () => tenant()],
  ["another tenant's user of the same name", async () => (await tenant()).token('ann', { role: 'approver' })],
  ['another user', () => api.token('bob')],
])('%s', (_who, stranger) => {
  test("finds nothing of a user's session, run, pause or task, and changes nothing", async () => {
    const outsider = (await stranger()).on(second);
    const [pay, job] = [tool('pay', { needsApproval: { by: 'user' } }), tool('job', { execution: 'background' })];
    const session = await api.session(llm(calling(call('pay'), call('job')), { tools: [pay, job], endUsers: true }));
    const run = await api.run(session);
    const [task] = (await api.ok('GET', `/sessions/${session}/tasks`)).items;
    const [at, ofRun] = [`/sessions/${session}`, `/runs/${run.invocationId}`];
    const attempts: [string, string, object?][] = [
      ...['', '/events', '/tasks', `/tasks/${task.id}`, '/artifacts'].map((path): [string, string] => [
        'GET',
        at + path,
      ]),
      ...['/fork', '/cancel', '/memory', `/tasks/${task.id}/cancel`].map((path): [string, string] => [
        'POST',
        at + path,
      ]),
      ['PATCH', at, { stateDelta: {} }],
      ['DELETE', at],
      ['POST', `${at}/run`, { newMessage: 'intruder' }],
      ['POST', `${at}/run/sse`, { newMessage: 'intruder' }],
      ['GET', ofRun],
      ['GET', `${ofRun}/events`],
      ['POST', `${ofRun}/cancel`],
      ['POST', `${ofRun}/resume`, { answers: [{ pauseId: run.pauses[0].id, decision: 'approve' }] }],
    ];
    for (const attempt of attempts) expect([attempt, await statusOf(outsider, ...attempt)]).toEqual([attempt, 404]);
    await expect(outsider.stream('GET', `${at}/events`)).rejects.toThrow('404');
    await expect(outsider.socket(session)).rejects.toThrow('404');
    for (const list of ['/sessions', '/pauses']) expect((await outsider.ok('GET', list)).items).toEqual([]);
    expect((await api.ok('GET', ofRun)).status).toBe('waiting');
    expect(JSON.stringify(await api.events(session))).not.toContain('intruder');
    expect(pay.calls).toEqual([]);
  });
});

describe('an end user', () => {
  test("cannot name another user, nor reach another's session through their own socket", async () => {
    const [appName, eve] = [await api.agent(parrot()), await api.token('eve')];
    const { sessionId, invocationId } = await api.run('anns', 'private', { appName, userId: 'ann' });
    const asAnn = { appName, userId: 'ann' };
    expect(await statusOf(eve, 'POST', '/sessions', asAnn)).toBe(403);
    expect(await statusOf(eve, 'POST', '/sessions/new/run', { ...asAnn, newMessage: 'x' })).toBe(403);
    expect(await statusOf(eve, 'POST', '/sessions/anns/run', { ...asAnn, newMessage: 'x' })).toBe(403);
    expect(await statusOf(eve, 'POST', '/sessions/anns/run', { appName, newMessage: 'x' })).toBe(404);
    expect(await statusOf(eve, 'GET', '/sessions?userId=ann')).toBe(403);
    expect(await statusOf(eve, 'GET', `/memory?appName=${appName}&userId=ann&query=private`)).toBe(403);

    const { socket, send, next } = await eve.socket((await eve.ok('POST', '/sessions', { appName })).sessionId);
    for (const frame of [
      { type: 'run', sessionId, newMessage: 'x' },
      { type: 'attach', invocationId },
    ]) {
      send(frame);
      expect((await next('error')).code).toBe('not_found');
    }
    send({ type: 'status', invocationId });
    expect(await next('status')).toEqual({ type: 'status', invocationId, status: 'not_found' });
    socket.close();
    expect((await api.run(sessionId, 'again')).output).toBe('private|again');
  });

  test('runs, creates and forks only with agents that are open to end users', async () => {
    const [appName, ann] = [await api.agent(parrot({ endUsers: false })), await api.token('ann')];
    const { sessionId } = await api.ok('POST', '/sessions', { appName, userId: 'ann' });
    expect(await statusOf(ann, 'POST', '/sessions', { appName })).toBe(403);
    expect(await statusOf(ann, 'POST', `/sessions/${sessionId}/run`, { newMessage: 'go' })).toBe(403);
    expect(await statusOf(ann, 'POST', `/sessions/${sessionId}/fork`)).toBe(403);
  });

  test('writes only the state keys that the agent lists', async () => {
    const [appName, ann] = [await api.agent(parrot({ clientWritable: ['theme'] })), await api.token('ann')];
    const { sessionId } = await ann.ok('POST', '/sessions', { appName, state: { theme: 'dark' } });
    const at = `/sessions/${sessionId}`;
    for (const key of ['plan', 'app:theme', 'user:theme', 'temp:theme']) {
      const delta = { theme: 'light', [key]: null };
      expect(await statusOf(ann, 'POST', '/sessions', { appName, state: delta })).toBe(403);
      expect(await statusOf(ann, 'PATCH', at, { state: delta })).toBe(403);
      expect(await statusOf(ann, 'POST', `${at}/run`, { newMessage: 'go', stateDelta: delta })).toBe(403);
    }
    expect((await ann.ok('GET', at)).state).toEqual({ theme: 'dark' });
  });
});
