import { afterAll, describe, expect, test } from '@jest/globals';
import { Redis } from 'ioredis';
import { KeelsonClient } from '#client/client';
import { type Client, until } from './support/client.ts';
import { gate } from './support/puppets.ts';
import { query, startRedis } from './support/services.ts';
import { startWorld } from './support/world.ts';

const config = '[runtime]\nlease_seconds = 2\n[automation]\nmin_interval_seconds = 1\nschedules_per_tenant = 20\n';
const redis = await startRedis();
afterAll(() => redis.stop());
const [world, onRedis] = await Promise.all([startWorld({ config }), startWorld({ config, redisUrl: redis.url })]);
const { admin, llm, databaseUrl } = world;
const second = await world.replica();

const LEAP_DAY = '0 0 29 2 *';
const sessionsOf = async (api: Client) => (await api.ok('GET', '/sessions')).items;

/** A tenant with an agent, and a schedule that fires only when `tick` moves its time into the past. */
async function scheduled(mind: Parameters<typeof llm>[0] = () => 'done', fields = {}, on = world) {
  const api = await on.tenant();
  const model = on.llm(mind, { instruction: 'Region {{region?}}' });
  const spec = { agent: await api.agent(model), cron: LEAP_DAY, message: 'report', ...fields };
  const saved = await api.ok('PUT', '/schedules/daily', spec);
  const [{ tenant }] = await query(on.databaseUrl, 'SELECT tenant FROM agents WHERE name = $1', [spec.agent]);
  const read = () => api.ok('GET', '/schedules/daily');
  const backdate = (time: number) =>
    query(on.databaseUrl, 'UPDATE schedules SET next_at = to_timestamp($2), wake_at = now() WHERE tenant = $1', [
      tenant,
      time,
    ]);
  const fired = () => until(async () => read().then((now) => now.nextAt > Date.now() / 1000 && now.lastFiring));
  const tick = (time: number) => backdate(time).then(fired);
  return { api, tenant, model, spec, saved, read, backdate, fired, tick };
}

describe('a schedule', () => {
  test.concurrent('starts one run for each tick on two replicas, until it is paused', async () => {
    const fields = { cron: '* * * * * *', overlap: 'allow', state: { region: 'north' } };
    const { api, model, spec } = await scheduled(undefined, fields);
    await until(() => model.prompts.length >= 3);
    const { schedules } = new KeelsonClient({ url: second.url, apiKey: api.key });
    expect(await schedules.pause('daily')).toMatchObject({ paused: true, nextAt: null });
    expect(await schedules.put('daily', spec)).toMatchObject({ paused: true, nextAt: null });
    const sessions = await sessionsOf(api);
    const ticks = sessions.map(({ sessionId }) => /^schedule:daily:(\d{8}T\d{6}Z):/.exec(sessionId)![1]);
    expect(new Set(ticks).size).toBe(sessions.length);
    for (const { sessionId, userId } of sessions.slice(-3)) {
      const starts = (await api.events(sessionId)).filter(({ type }) => type === 'run.started');
      expect([userId, starts.length]).toEqual(['schedule:daily', 1]);
    }
    expect(model.prompts[0]).toMatchObject({ system: expect.stringContaining('Region north'), said: ['report'] });
    expect((await schedules.resume('daily')).nextAt).toBeGreaterThan(0);
    await schedules.delete('daily');
    expect((await schedules.list()).items).toEqual([]);
  });

  test.concurrent('makes up for years of missed ticks with one run, also if it is put again meanwhile', async () => {
    const { api, saved, spec, read, backdate, fired } = await scheduled(undefined, { userId: 'ann' });
    const missed = Date.parse('2000-02-29T00:00Z') / 1000;
    await backdate(missed);
    await api.ok('PUT', '/schedules/daily', spec);
    expect(await fired()).toMatchObject({ scheduledAt: missed, trigger: 'cron', outcome: 'started' });
    await until(async () => (await read()).lastFiring.status === 'completed');
    expect((await read()).nextAt).toBe(saved.nextAt);
    expect(await sessionsOf(api)).toMatchObject([{ userId: 'ann' }]);
  });

  test.concurrent('finds the run of a tick whose record was lost, though its message has changed', async () => {
    const { api, spec, tick, model } = await scheduled();
    const { invocationId } = await tick(1000);
    await api.reaches(invocationId, 'completed');
    await api.ok('PUT', '/schedules/daily', { ...spec, message: 'another' });
    expect(await tick(1000)).toMatchObject({ outcome: 'started', invocationId });
    expect(model.prompts.length).toBe(1);
  });

  test.concurrent('skips ticks while its run goes on, unless overlap is allowed', async () => {
    const held = gate();
    const { api, spec, tick } = await scheduled(() => [held, 'done']);
    const first = await tick(1000);
    for (const time of [2000, 3000]) {
      const error = { code: 'overlap', message: expect.stringContaining(first.invocationId) };
      expect(await tick(time)).toMatchObject({ outcome: 'skipped', error });
    }
    await api.ok('PUT', '/schedules/daily', { ...spec, overlap: 'allow' });
    const beside = await tick(4000);
    held.open();
    await api.reaches(beside.invocationId, 'completed');
    await api.ok('PUT', '/schedules/daily', spec);
    expect((await tick(5000)).outcome).toBe('started');
  });

  test.concurrent('tells why a run did not start, leaves no session for it, and goes on', async () => {
    const { api, tenant, spec, model, tick, backdate, read } = await scheduled();
    await api.ok('DELETE', `/agents/${spec.agent}`);
    let time = 1000;
    // Replicas learn of a change within a second.
    const failsWith = (code: string) => until(async () => (await tick(time++)).error?.code === code);
    await failsWith('not_found');
    await api.agent(model, spec.agent);
    await admin.ok('PATCH', `/tenants/${tenant}`, { budget: { tokensPerDay: 0 } });
    await failsWith('budget_exceeded');
    await admin.ok('PATCH', `/tenants/${tenant}`, { budget: { tokensPerDay: null }, suspended: true });
    const refused = await until(async () => {
      await backdate(time++);
      const sql = 'SELECT last_firing FROM schedules WHERE tenant = $1 AND next_at > now()';
      const row = await until(async () => (await query(databaseUrl, sql, [tenant]))[0]);
      return row.last_firing.includes('tenant_suspended') && JSON.parse(row.last_firing).scheduledAt;
    });
    await admin.ok('PATCH', `/tenants/${tenant}`, { suspended: false });
    await until(() => read().catch(() => false));
    await until(async () => (await tick(time++)).outcome === 'started');
    const label = new Date(refused * 1000).toISOString().replaceAll(/[-:]|\.000/g, '');
    expect(JSON.stringify(await sessionsOf(api))).not.toContain(label);
  });

  test.concurrent('keeps a tick until its tenant has room for another run', async () => {
    const held = gate();
    const { api, tenant, read, backdate, fired } = await scheduled(() => [held, 'done'], { overlap: 'allow' });
    await admin.ok('PATCH', `/tenants/${tenant}`, { limits: { liveRuns: 1 } });
    const run = (client: Client) => client.send('POST', '/schedules/daily/run');
    for (const client of [api, api.on(second)]) await until(async () => (await run(client)).status === 429);
    await backdate(1000);
    const offers = new Set();
    const sql = 'SELECT wake_at::text FROM schedules WHERE tenant = $1 AND wake_at > now()';
    await until(async () => {
      for (const row of await query(databaseUrl, sql, [tenant])) offers.add(row.wake_at);
      return offers.size > 1;
    });
    expect((await read()).nextAt).toBe(1000);
    held.open();
    expect(await fired()).toMatchObject({ scheduledAt: 1000, outcome: 'started' });
  });

  test.concurrent('runs now while paused, once for an idempotency key', async () => {
    const { api, read } = await scheduled(undefined, { paused: true });
    const run = (url: string, idempotencyKey?: string) =>
      new KeelsonClient({ url, apiKey: api.key }).schedules.run('daily', { idempotencyKey });
    const [one, same] = await Promise.all([run(api.url, 'a'), run(second.url, 'a')]);
    expect(same.invocationId).toBe(one.invocationId);
    expect((await api.reaches(one.invocationId!, 'completed')).output).toBe('done');
    expect(await read()).toMatchObject({
      nextAt: null,
      lastFiring: { trigger: 'manual', invocationId: one.invocationId, status: 'completed' },
    });
    expect((await run(api.url)).sessionId).not.toBe(one.sessionId);
  });

  test.concurrent('is refused when it is faulty, or one too many', async () => {
    const { api, spec } = await scheduled();
    for (const [fault, error] of [
      [{ cron: 'daily' }, /^cron:/],
      [{ timezone: 'Lisbon' }, /^timezone:/],
      [{ agent: 'nobody' }, /"nobody"/],
      [{ message: 'x'.repeat(100_001) }, /100000 characters/],
      [{ message: { parts: [{ fileData: { artifact: 'a' } }] } }, /inlineData/],
    ] as const)
      expect((await api.send('PUT', '/schedules/bad', { ...spec, ...fault })).body.error).toMatch(error);
    const puts = Array.from({ length: 25 }, (_, i) =>
      (i % 2 ? api : api.on(second)).send('PUT', `/schedules/s${i}`, spec),
    );
    expect((await Promise.all(puts)).filter(({ body }) => body.code === 'limit_reached').length).toBe(6);
    await api.ok('PUT', '/schedules/daily', { ...spec, message: 'A full tenant may still change one.\0' });
  });

  test.concurrent('fires once though its job is lost, with the data in Redis and the process that offered it', async () => {
    const { api, tenant, model, backdate, tick } = await scheduled(undefined, {}, onRedis);
    await api.reaches((await tick(1000)).invocationId, 'completed');
    const direct = new Redis(redis.url);
    await direct.client('PAUSE', 60_000, 'WRITE');
    await backdate(2000);
    const offered = 'SELECT FROM schedules WHERE wake_at > now()';
    await until(async () => (await query(onRedis.databaseUrl, offered)).length > 0);
    await onRedis.server.kill();
    await direct.client('UNPAUSE');
    await direct.flushall();
    direct.disconnect();
    expect(model.prompts.length).toBe(1);

    await onRedis.replica({ args: ['worker'] });
    const sql = "SELECT FROM runs WHERE tenant = $1 AND status = 'completed'";
    await until(async () => (await query(onRedis.databaseUrl, sql, [tenant])).length === 2);
    expect(model.prompts.length).toBe(2);
  });
});
