import { expect, test } from '@jest/globals';
import { Client, until } from './support/client.ts';
import { runKeelson } from './support/server.ts';
import { query } from './support/services.ts';
import { tracesOf } from './support/traces.ts';
import { startWorld } from './support/world.ts';

const [OLD, NEW] = ['old-', 'new-'].map((word) => word.repeat(8));
const BOTH = { KEELSON_SECRET_KEY: NEW, KEELSON_PREVIOUS_SECRET_KEYS: OLD };
const config = '[runtime]\nlease_seconds = 2';

const world = await startWorld({ config, env: { KEELSON_SECRET_KEY: OLD } });
const { server, admin, databaseUrl, tool, puppets } = world;
const keelson = (command: string, env: Record<string, string>) =>
  runKeelson({ databaseUrl, config, env, args: [command] });

test('the key is replaced while replicas serve, and all that was sealed or signed goes on working', async () => {
  const grants = { egress: [puppets.host] };
  const first = new Client(server.url, (await admin.ok('POST', '/tenants', { id: 'acme', grants })).apiKey);
  await first.ok('PUT', '/secrets/ancient', { value: 'sealed-long-ago' });
  await first.ok('PUT', '/secrets/live', { value: 'value-0' });
  const headers = { a: { secret: 'ancient' }, b: 'a-literal', c: { secret: 'live' } };
  const probe = tool('probe', { headers });
  const definition = { type: 'tool', tool: probe, endUsers: true };
  await first.agent(definition, 'probe');
  const sent = async (api: Client) => {
    const run = await api.run(crypto.randomUUID(), 'go', { appName: 'probe', userId: 'ann' });
    expect(run.status).toBe('completed');
    expect(probe.calls.at(-1)!.headers).toMatchObject({ a: 'sealed-long-ago', b: 'a-literal' });
    return Object.assign(run, { live: probe.calls.at(-1)!.headers.c });
  };
  const { invocationId, sessionId } = await sent(first);
  const hooks = `/agents/probe/a2a/tasks/${invocationId}/pushNotificationConfigs`;
  await first.ok('POST', hooks, { url: `http://${puppets.host}/push` });
  const receiver = tool('receiver');
  await first.ok('PUT', '/webhooks/all', { url: receiver.url, events: ['run.finished'], agents: ['late'] });
  await first.ok('PUT', `/sessions/${sessionId}/artifacts/file`, 'text');
  const { url: link } = await first.ok('POST', `/sessions/${sessionId}/artifacts/file/link`);
  const ann = await first.token('ann');
  // A table that no code knows of, and of many batches.
  await query(
    databaseUrl,
    `CREATE TABLE later AS SELECT n, sealed AS also_sealed FROM secrets, generate_series(1, 3000) n WHERE name = 'live'`,
  );
  const [{ label }] = await query(databaseUrl, `SELECT left(sealed, 16) AS label FROM secrets WHERE name = 'live'`);
  expect(await tracesOf(label, databaseUrl)).toEqual(
    expect.arrayContaining(['secrets', 'outbox', 'webhooks', 'later']),
  );

  // Halfway through a rolling restart, each replica reads what the other writes, and the rotation is refused.
  const [replica, refusal] = await Promise.all([world.replica({ env: BOTH }), keelson('rotate-secrets', BOTH)]);
  expect(refusal).toEqual({ code: 1, output: expect.stringContaining(`(pid ${server.pid}). Restart them`) });
  const api = first.on(replica);
  await api.ok('PUT', '/secrets/live', { value: 'value-1' });
  await first.ok('POST', '/sessions', { appName: 'probe', userId: 'ann' });
  expect((await sent((await api.token('ann')).on(server))).live).toBe('value-1');
  await server.stop();

  let outcome;
  void keelson('rotate-secrets', BOTH).then((ended) => (outcome = ended));
  for (let count = 2; !outcome; count++) {
    await api.ok('PUT', '/secrets/live', { value: `value-${count}` });
    expect((await sent(api)).live).toBe(`value-${count}`);
  }
  expect(outcome).toEqual({
    code: 0,
    output: expect.stringMatching(/later.also_sealed: 3000 moved.*needs no earlier key/s),
  });
  expect(await tracesOf(label, databaseUrl)).toEqual([]);
  await sent(ann.on(replica));
  expect(await (await fetch(link.replace(server.url, replica.url))).text()).toBe('text');

  const [last, stale] = await Promise.all([
    world.replica({ env: { KEELSON_SECRET_KEY: NEW } }),
    keelson('worker', { KEELSON_SECRET_KEY: OLD }),
  ]);
  expect(stale).toEqual({ code: 1, output: expect.stringContaining('not the secret key') });
  await sent((await api.token('ann')).on(last));
  expect((await ann.on(last).send('GET', '/sessions')).status).toBe(401);
  expect((await api.on(last).ok('GET', hooks)).configs).toHaveLength(1);
  await api.on(last).agent(definition, 'late');
  await replica.stop();
  await api.on(last).run('late', 'go', { appName: 'late', userId: 'ann' });
  await until(() => receiver.calls.length > 0);
  expect((await api.on(last).ok('PUT', '/agents/probe', definition)).version).toBe(1);

  // As if a rotation had been cut off.
  await query(databaseUrl, `UPDATE settings SET value = value || ' earlier' WHERE name = 'secret_key_fingerprint'`);
  expect((await keelson('worker', { KEELSON_SECRET_KEY: NEW })).output).toContain('still under an earlier secret key');
}, 120_000);
