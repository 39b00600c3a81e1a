import { randomBytes } from 'node:crypto';
import { globSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from '@jest/globals';
import { Redis } from 'ioredis';
import pg from 'pg';
import { KeelsonClient } from '../libs/client/client.ts';
import { pluginDataOwner } from '../libs/sdk/context/plugin-data.ts';
import { Client, until } from './support/client.ts';
import { says, startMcp } from './support/mcp-servers.ts';
import { startOAuthServer } from './support/oauth-server.ts';
import { scratchFolder } from './support/processes.ts';
import { call, calling, gate } from './support/puppets.ts';
import { furnish } from './support/route-walk.ts';
import { startS3 } from './support/s3-server.ts';
import { createEmptyDatabase, query, redisUrl, startPgBouncer } from './support/services.ts';
import { tracesOf } from './support/traces.ts';
import { startWorld } from './support/world.ts';

const folder = scratchFolder();
const LEASE = '[runtime]\nlease_seconds = 2\n';
const world = await startWorld({
  config: `${LEASE}[artifacts]\ndirectory = "${folder}/artifacts"\n`,
  env: { KEELSON_DATA_DIR: folder },
});
const { admin, llm, tool, databaseUrl, server } = world;
const other = await world.replica();
// Each feature adds its things to these, as it does for the walk over all routes.
const own = await furnish(world, 'doomed', 'doomedsetup', 'doomeddata');
const neighbour = await furnish(world, 'spared', 'sparedsetup', 'spareddata');
const traces = (marker: string) => tracesOf(marker, databaseUrl, [folder]);
const sql = (text: string, ...values: unknown[]) => query(databaseUrl, text, values);
const ERASED = { status: 'erased' };

const afterwards: (() => unknown)[] = [];
afterAll(() => Promise.all(afterwards.map((end) => end())));

async function tenantNamed(id: string, egress: string[] = []): Promise<Client> {
  const grants = { providers: ['*'], tools: ['*'], egress: [world.puppets.host, ...egress] };
  return new Client(server.url, (await admin.ok('POST', '/tenants', { id, grants })).apiKey);
}

/** A session with events, state, memory, artifacts and a workspace, and one more of an agent tool's: all with `marker`. */
async function fill(api: Client, marker: string, sessionId: string, userId: string) {
  const helper = await api.agent(llm(() => marker));
  const calls = [call('fs_write_file', { path: 'notes/a.txt', content: marker }), call(helper, { request: marker })];
  const tools = ['fs_write_file', { type: 'agent', agent: helper, execution: 'worker' }];
  const appName = await api.agent(llm(calling(...calls), { tools, endUsers: true, instruction: 'confidential' }));
  await api.ok('POST', '/sessions', { appName, userId, sessionId, state: { note: marker } });
  expect((await api.run(sessionId, marker)).status).toBe('completed');
  await api.ok('POST', `/sessions/${sessionId}/memory`);
  await api.ok('PUT', `/sessions/${sessionId}/artifacts/file`, marker);
  return appName;
}

async function exported(response: Response | Promise<Response>) {
  const text = await (await response).text();
  const records: any[] = [];
  for (const record of text
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line))) {
    const last = records.at(-1);
    if (record.type === 'chunk')
      last.bytes = Buffer.concat([last.bytes ?? Buffer.of(), Buffer.from(record.data, 'base64')]);
    else records.push(record);
  }
  expect(records.at(-1)).toEqual({ type: 'end', records: text.split('\n').length - 3 });
  return { text, records, of: (type: string) => records.filter((record) => record.type === type) };
}

describe('erasure', () => {
  test.concurrent('of a tenant leaves no trace in any table or file, and nothing for the next of its id', async () => {
    await admin.ok('PATCH', '/tenants/doomed', { grants: { tools: ['*'] } });
    await own.api.ok('PATCH', '/settings', { userBudget: { tokensPerDay: 1e9 }, runBudget: { tokens: 1e9 } });
    await own.api.ok('DELETE', '/users/nobody?wait=0');
    await fill(own.api, 'doomedfile', 'filled', 'bob');
    mkdirSync(join(folder, 'plugins', 'notes', pluginDataOwner('doomed')), { recursive: true });
    // A feature that erasure has never heard of, with more rows than a batch.
    await sql(`CREATE TABLE a_parents (tenant text, id int, PRIMARY KEY (tenant, id));
      CREATE TABLE b_children (tenant text, id int, FOREIGN KEY (tenant, id) REFERENCES a_parents);
      INSERT INTO a_parents SELECT 'doomed', generate_series(1, 4500); INSERT INTO b_children TABLE a_parents`);
    const live = llm(() => ['old tenant', gate()]);
    await own.api.agent(live, 'talker');
    const stream = await own.api.on(other).sse('live', 'go', { appName: 'talker', userId: 'ann' });
    await until(() => stream.text);
    const [before, spared] = [await traces('doomed'), await traces('spared')];
    expect(before).toEqual(expect.arrayContaining(['events', 'postings', 'outbox', 'secrets', 'tasks', 'pauses']));
    expect(before).toEqual(
      expect.arrayContaining(['schedules', 'webhook_deliveries', 'usage', 'audit_entries', 'erased_users']),
    );
    for (const kind of ['artifacts', 'workspaces', 'plugins']) expect(before.join()).toContain(`${folder}/${kind}/`);

    const client = new KeelsonClient({ url: server.url, apiKey: admin.key });
    const spare = client.data.eraseTenant('doomed-spare');
    expect(await client.data.eraseTenant('doomed', { wait: 0 })).toEqual({ status: 'erasing' });
    expect((await admin.send('POST', '/tenants', { id: 'doomed' })).status).toBe(409);
    expect(await client.data.eraseTenant('doomed')).toEqual(ERASED);
    await stream.done;
    expect(live.prompts[0].isCut).toBe(true);
    await spare;
    expect(await traces('doomed')).toEqual([]);
    expect(await traces('spared')).toEqual(expect.arrayContaining(spared.filter((name) => name !== 'allowances')));
    expect((await admin.send('DELETE', '/tenants/doomed')).status).toBe(404);

    const heir = (await tenantNamed('doomed')).on(other);
    for (const old of [own.api, own.ann]) expect((await old.on(other).send('GET', '/sessions')).status).toBe(401);
    await heir.agent(
      llm(() => 'new tenant'),
      'talker',
    );
    expect((await heir.run('live', 'go', { appName: 'talker', userId: 'ann' })).output).toBe('new tenant');
    expect(JSON.stringify(await heir.events('live'))).not.toContain('old tenant');
  }, 60_000);

  test.concurrent("of a user stops their work, and removes what is theirs and nobody else's", async () => {
    const issuer = await startOAuthServer();
    const define = (mcp) => mcp.registerTool('hello', {}, () => says('hello'));
    const [stateful, guarded] = [
      await startMcp('2025', define),
      await startMcp(
        '2025',
        define,
        issuer.gate(() => true),
      ),
    ];
    const api = await tenantNamed('club', [stateful.host, guarded.host, issuer.host]);
    await api.ok('PATCH', '/settings', { userBudget: { tokensPerDay: 1e9 }, runBudget: { tokens: 1e9 } });
    await api.ok('PUT', '/webhooks/all', { url: tool('hook').url, events: ['run.finished', 'run.waiting'] });
    const slow = tool('slow', { execution: 'worker' }, () => gate());
    const mcp = ({ url }) => ({ type: 'mcp', name: 'site', url });
    await api.agent(llm(calling(call('slow')), { tools: [slow] }), 'busy');
    await api.agent(
      llm(({ body, results }) => results[0] ?? call(body.tools[0].function.name), { tools: [mcp(stateful)] }),
      'connected',
    );
    await api.agent(
      llm(({ body }) => call(body.tools[0].function.name), { tools: [mcp(guarded)] }),
      'signing',
    );
    for (const userId of ['leaver', 'x:stayer']) {
      const marker = userId === 'leaver' ? 'leaver-data' : 'stayer';
      await fill(api, marker, marker, userId);
      await api.ok('PATCH', `/sessions/${marker}`, { stateDelta: { 'user:note': marker } });
      await api.ok('PUT', '/secrets/own', { userId, value: marker });
      await api.ok('PUT', `/schedules/${marker.length}`, {
        agent: 'busy',
        cron: '0 0 29 2 *',
        message: marker,
        userId,
      });
      await api.on(other).run(`${marker}-mcp`, 'go', { appName: 'connected', userId });
      for (const session of [marker, `${marker}-mcp`])
        await api.ok('PUT', `/sessions/${session}/artifacts/user:file`, marker);
    }
    expect((await api.run('signing', 'go', { appName: 'signing', userId: 'leaver' })).pauses).toMatchObject([
      { kind: 'auth' },
    ]);
    await api.on(other).sse('busy', 'go', { appName: 'busy', userId: 'leaver' });
    await until(() => slow.calls.length > 0);
    const stayer = async () =>
      (await exported(api.fetch('GET', '/users/x:stayer/export'))).records.filter(
        ({ type }) => !/export|usage|end/.test(type),
      );
    const before = await stayer();
    expect(stateful.sessions.size).toBe(2);
    expect(await traces('leaver')).toEqual(
      expect.arrayContaining(['corpora', 'state', 'artifacts', 'secrets', 'schedules', 'usage']),
    );

    expect((await (await api.token('leaver')).send('DELETE', '/users/leaver')).status).toBe(403);
    expect(await api.ok('DELETE', '/users/leaver')).toEqual(ERASED);
    expect(await traces('leaver')).toEqual([]);
    expect(await sql("SELECT FROM secrets WHERE tenant = 'club' AND name LIKE 'mcp.sign-in.%'")).toEqual([]);
    expect([slow.calls[0].isCut, stateful.sessions.size]).toEqual([true, 1]);
    expect(await stayer()).toEqual(before);
    expect((await api.on(other).run('leaver-data-mcp', 'go', { appName: 'connected', userId: 'leaver' })).status).toBe(
      'completed',
    );
  }, 60_000);

  test.concurrent('is finished by another process after a crash half-way', async () => {
    const [api, victim] = await Promise.all([
      tenantNamed('crashed'),
      world.replica({ args: ['serve', '--no-worker'] }),
    ]);
    await fill(api, 'crashed', 'chat', 'ann');
    const blocker = new pg.Client(databaseUrl);
    await blocker.connect();
    await blocker.query("BEGIN; SELECT FROM events WHERE tenant = 'crashed' FOR UPDATE");
    await admin.on(victim).ok('DELETE', '/tenants/crashed?wait=0');
    const waiting = `SELECT FROM pg_stat_activity
      WHERE datname = current_database() AND wait_event_type = 'Lock' AND query LIKE '%DELETE FROM "events"%'`;
    await until(async () => (await sql(waiting)).length > 0);
    await victim.kill();
    expect(await traces('crashed')).toEqual(expect.arrayContaining(['erasures', 'events', 'agents']));
    await blocker.end();
    await until(async () => (await admin.send('GET', '/tenants/crashed')).status === 404);
    expect(await traces('crashed')).toEqual([]);
  }, 60_000);

  test.concurrent("reaches a bucket and Redis's queue", async () => {
    const [{ s3, folder: bucket, stop }, url] = await Promise.all([startS3(), redisUrl()]);
    afterwards.push(stop);
    const table = Object.entries(s3).map(([name, value]) => `${name} = "${value}"\n`);
    const far = await startWorld({
      config: `${LEASE}[artifacts.s3]\n${table.join('')}`,
      redisUrl: url,
      // With Redis, a pooler needs no direct_url.
      databaseUrl: (await startPgBouncer(await createEmptyDatabase())).url,
      args: ['serve', '--no-worker'],
    });
    const session = await far.api.session(
      far.llm(calling(call('work')), { tools: [far.tool('work', { execution: 'worker' })] }),
    );
    await far.api.ok('PUT', `/sessions/${session}/artifacts/file`, 'bucketed');
    await far.api.sse(session);
    const [{ tenant }] = await query(far.databaseUrl, 'SELECT tenant FROM sessions');
    const redis = new Redis(url);
    afterwards.push(() => redis.disconnect());
    const jobs = async () => {
      const data = await Promise.all((await redis.keys('*')).map((key) => redis.hget(key, 'data').catch(() => null)));
      return data.filter((text) => text?.includes(tenant));
    };
    await until(async () => (await jobs()).length > 0);
    expect(await tracesOf('bucketed', far.databaseUrl, [bucket])).toHaveLength(1);
    expect(await far.admin.ok('DELETE', `/tenants/${tenant}`)).toEqual(ERASED);
    expect([...(await tracesOf('bucketed', far.databaseUrl, [bucket])), ...(await jobs())]).toEqual([]);
  }, 60_000);
});

describe('retention', () => {
  /** As if all that the tenant has had happened so many days earlier. */
  const age = (tenant: string, days: number) =>
    sql(
      `WITH a AS (UPDATE sessions SET created_at = created_at - $2 * interval '24 h' WHERE tenant = $1),
       b AS (UPDATE artifacts SET created_at = created_at - $2 * interval '24 h' WHERE tenant = $1),
       c AS (UPDATE retained_sessions SET active_at = active_at - $2 * interval '24 h' WHERE tenant = $1)
       UPDATE events SET time = time - $2 * 86400 WHERE tenant = $1`,
      tenant,
      days,
    );
  const idsOf = async (api: Client) =>
    (await api.ok('GET', '/sessions')).items.map(({ sessionId }) => sessionId).toSorted();

  test.concurrent('deletes idle sessions with all that they have, and none that is in use', async () => {
    const [api, keeper] = [await tenantNamed('tidy'), await tenantNamed('keeper')];
    await Promise.all([fill(api, 'stalemark', 'idle', 'ann'), fill(keeper, 'kept', 'idle', 'ann')]);
    const [held, working] = [gate(), tool('work', { execution: 'background' }, () => gate())];
    const start = async (id: string, definition: object) => api.sse(await api.session(definition, { sessionId: id }));
    const running = await start(
      'running',
      llm(() => [held, 'done']),
    );
    await (
      await start('waiting', llm(calling(call('pay')), { tools: [tool('pay', { needsApproval: true })] }))
    ).done;
    await (
      await start('tasked', llm(calling(call('work')), { tools: [working] }))
    ).done;
    for (const id of ['spoken', 'patched', 'uploaded'])
      await (
        await start(
          id,
          llm(() => 'hello'),
        )
      ).done;
    await api.ok('PATCH', '/sessions/idle', { stateDelta: { 'user:name': 'Ann', odd: '\0\ud800\\u' } });
    await sql(`WITH made AS (INSERT INTO sessions (tenant, id, app_name, user_id, initial_state)
      SELECT 'tidy', 'bulk' || n, 'app', 'bob', '{}' FROM generate_series(1, 450) n RETURNING key)
      INSERT INTO session_heads (tenant, session_key) SELECT 'tidy', key FROM made`);
    await Promise.all([age('tidy', 31), age('keeper', 400)]);
    await api.run('spoken');
    await api.ok('PATCH', '/sessions/patched', { stateDelta: { note: 1 } });
    await api.ok('PUT', '/sessions/uploaded/artifacts/file', 'new');
    await api.ok('POST', '/sessions/idle/fork', { sessionId: 'forked', seq: 0 });
    await api.ok('PATCH', '/sessions/forked', { stateDelta: { note: null } });
    await api.ok('PATCH', '/settings', { retention: { sessionDays: 30 } });

    await until(async () => (await idsOf(api)).length <= 7);
    expect(await idsOf(api)).toEqual(['forked', 'patched', 'running', 'spoken', 'tasked', 'uploaded', 'waiting']);
    held.open();
    await running.done;
    await age('tidy', 31);
    await until(async () => (await idsOf(api)).length <= 2);
    expect(await idsOf(api)).toEqual(['tasked', 'waiting']);
    await until(async () => (await sql("SELECT FROM session_remains WHERE tenant = 'tidy'")).length === 0);
    expect(await traces('stalemark')).toEqual([]);
    expect(await sql("SELECT name FROM state WHERE tenant = 'tidy'")).toEqual([{ name: 'user:name' }]);
    expect(await idsOf(keeper)).toEqual(['idle']);
  }, 60_000);
});

describe('export', () => {
  test.concurrent("of a session has its log, artifacts and files, and is its owner's alone", async () => {
    const api = await tenantNamed('exporter');
    await fill(api, 'exported', 'chat', 'ann');
    const large = randomBytes(200_000);
    const headers = { authorization: `Bearer ${api.key}`, 'content-type': 'image/png' };
    await fetch(`${api.url}/api/v1/sessions/chat/artifacts/file`, { method: 'PUT', headers, body: large });
    await api.ok('PUT', '/sessions/chat/artifacts/user:cv', 'about Ann');
    const [workspace] = globSync(`${folder}/workspaces/exporter/*`);
    writeFileSync(join(folder, 'outside'), 'confidential');
    symlinkSync(join(folder, 'outside'), join(workspace, 'link'));
    writeFileSync(join(workspace, 'large'), large);
    writeFileSync(join(workspace, 'empty'), '');

    const ann = await api.token('ann');
    const { of, text, records } = await exported(
      new KeelsonClient({ url: api.url, apiKey: ann.key }).data.exportSession('chat'),
    );
    expect(records[0]).toMatchObject({ type: 'export', version: 1, of: 'session', id: 'chat' });
    expect(of('session')).toMatchObject([
      { sessionId: 'chat', userId: 'ann', initialState: { note: 'exported' } },
      { userId: 'ann' },
    ]);
    expect(
      of('event')
        .filter(({ sessionId }) => sessionId === 'chat')
        .map(({ event }) => event),
    ).toEqual(await ann.events('chat'));
    expect(of('state')[0]).toEqual({ type: 'state', sessionId: 'chat', name: 'note', value: 'exported' });
    expect(of('task')).toMatchObject([{ task: { status: 'completed' } }]);
    expect(of('memory')).toHaveLength(2);
    expect(of('artifact')).toMatchObject([
      { sessionId: 'chat', name: 'file', version: 1, bytes: Buffer.from('exported') },
      { version: 2, mimeType: 'image/png', size: large.length },
      { userId: 'ann', name: 'user:cv', bytes: Buffer.from('about Ann') },
    ]);
    const files = Object.fromEntries(of('file').map((file) => [file.path, file]));
    expect([of('artifact')[1].bytes.equals(large), files.large.bytes.equals(large)]).toEqual([true, true]);
    expect(files).toMatchObject({
      empty: { size: 0 },
      link: { kind: 'link', target: join(folder, 'outside') },
      notes: { kind: 'directory' },
      'notes/a.txt': { bytes: Buffer.from('exported') },
    });
    expect(text + records.map(({ bytes }) => bytes).join()).not.toContain('confidential');
    const bob = await api.token('bob');
    expect((await bob.send('GET', '/sessions/chat/export')).status).toBe(404);
    expect((await bob.send('GET', '/users/ann/export')).status).toBe(403);
    expect((await exported(ann.fetch('GET', '/users/ann/export'))).records.slice(1)).toEqual(records.slice(1));
  }, 60_000);

  test.concurrent("of a tenant has what it set up, every row once, and no secret's value", async () => {
    const { api } = neighbour;
    await api.ok('PUT', '/secrets/token', { value: 'hushhush' });
    await api.agent(
      llm(() => '', { tools: [tool('t', { headers: { authorization: 'hushhush' } })] }),
      'office',
    );
    await api.ok('PUT', '/providers/own', { kind: 'openai', apiKey: 'hushhush' });
    // More than a page, by count and by size.
    await sql(`INSERT INTO state SELECT 'spared', 'app:desk', 'app:' || n, to_json(repeat('x', CASE WHEN n < 4 THEN 700000 ELSE 1 END))
      FROM generate_series(1, 450) n`);
    const { of, text, records } = await exported(api.fetch('GET', '/export'));
    expect(text).not.toContain('hushhush');
    expect(records.map(({ type }) => type)).toEqual(
      expect.arrayContaining(['settings', 'provider', 'secret', 'session', 'event', 'memory', 'task', 'artifact']),
    );
    expect(of('agent').filter(({ name }) => name === 'office')).toMatchObject([
      { current: false, definition: { instruction: 'sparedsetup' } },
      { version: 2, current: true },
    ]);
    expect(of('document')).toMatchObject([{ collection: 'manual', id: 'page', text: 'parcel sparedsetup' }]);
    expect(String(of('skillFile')[0].bytes)).toContain('sparedsetup');
    const names = of('state').flatMap(({ name, appName }) => (appName === 'desk' ? [name] : []));
    expect([names.length, new Set(names).size]).toEqual([451, 451]);
  }, 60_000);

  test.concurrent('waits for a slow reader, and breaks off when its key is revoked', async () => {
    const api = await tenantNamed('slow');
    await sql(
      `INSERT INTO state SELECT 'slow', 'app:a', 'app:' || n, to_json(repeat('x', 500000)) FROM generate_series(1, 120) n`,
    );
    const response = await api.fetch('GET', '/export');
    const [key] = (await admin.ok('GET', '/tenants/slow/keys')).items;
    await admin.ok('DELETE', `/tenants/slow/keys/${key.id}`);
    // The server cuts the reply off at its next look at open credentials, and then logs it.
    await until(() => server.output().includes('"route":"/api/v1/export","tenant":"slow"'));
    await expect(response.text().then(({ length }) => length)).rejects.toThrow('terminated');
  }, 60_000);
});
