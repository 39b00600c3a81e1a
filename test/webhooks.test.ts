import { describe, expect, test } from '@jest/globals';
import type { ServerResponse } from 'node:http';
import { Webhook } from 'standardwebhooks';
import { KeelsonClient } from '#client/client';
import { Client, until } from './support/client.ts';
import { startSite, type Visit } from './support/loopback-site.ts';
import { call, calling, gate } from './support/puppets.ts';
import { query } from './support/services.ts';
import { tracesOf } from './support/traces.ts';
import { startWorld } from './support/world.ts';

const config = `
[outbox]
retry_seconds = 0.05
timeout_seconds = 60
max_attempts = 1000
[automation]
webhooks_per_tenant = 2
logged_deliveries = 6
`;
const { admin, server, llm, tool, puppets, replica, databaseUrl } = await startWorld({ config });
const doomed = await replica();

const BOTH = ['run.finished', 'run.waiting'];
const verify = (secret: string, { body, headers }: Visit): any => new Webhook(secret).verify(body, headers as any);
const idOf = ({ headers }: Visit) => headers['webhook-id'];
const askedIn = ({ url }: Visit) => ({ 'retry-after': URL.parse(url, 'http://a')!.searchParams.get('wait') ?? '' });
const refunding = () => llm(calling(call('refund')), { tools: [tool('refund', { needsApproval: true })] });

/** A tenant with a webhook. Its receiver answers with the status that `answer` gives for the nth request. */
async function hooked(answer = (_n: number, _visit: Visit): number | Promise<number> => 200, fields = {}) {
  const site = await startSite(async (visit: Visit, response: ServerResponse) =>
    response
      .writeHead(await answer(site.visits.length, visit), { location: '/moved', ...askedIn(visit) })
      .end('private words'),
  );
  const tenant = `hooked-${crypto.randomUUID()}`;
  const grants = { providers: ['*'], egress: [puppets.host, site.host] };
  const api = new Client(server.url, (await admin.ok('POST', '/tenants', { id: tenant, grants })).apiKey);
  const { webhooks } = new KeelsonClient({ url: server.url, apiKey: api.key });
  const spec: any = { url: site.url, events: BOTH, ...fields };
  const secret = (await webhooks.put('crm', spec)).secret!;
  return {
    api,
    tenant,
    site,
    spec,
    secret,
    webhooks,
    say: async (text = 'done') => api.run(await api.session(llm(() => text))),
    log: async () => (await webhooks.deliveries('crm')).items,
    heard: () => site.visits.map((visit) => verify(secret, visit)),
    settled: () => until(async () => !(await query(databaseUrl, 'SELECT FROM outbox WHERE tenant = $1', [tenant]))[0]),
  };
}

describe('a webhook', () => {
  test.concurrent('hears of a wait and then of the end, through a receiver that fails at first', async () => {
    const resumed = gate();
    const { api, site, heard, log, settled } = await hooked((n) => resumed.then(() => [500, 307][n - 1] ?? 204));
    const session = await api.session(refunding());
    const { events: _, ...waiting } = await api.run(session);
    const { events: __, ...finished } = (await api.answer(waiting, { decision: 'approve' })).body;
    resumed.open();
    await settled();
    const message = (type: string, run: object) => ({
      type,
      timestamp: expect.stringMatching(/^\d{4}-.*Z$/),
      data: { ...run, appName: expect.any(String), userId: 'ann', seq: expect.any(Number) },
    });
    const [wait, end] = [message('run.waiting', waiting), message('run.finished', finished)];
    expect(heard()).toEqual([wait, wait, wait, end]);
    const ids = site.visits.map(idOf);
    expect(ids.map((id) => ids.indexOf(id))).toEqual([0, 0, 0, 3]);
    expect(site.visits.map(({ url }) => url)).not.toContain('/moved');
    expect((await log()).toReversed()).toMatchObject([
      { messageId: ids[0], attempt: 1, outcome: 'retrying', status: 500, problem: 'The receiver answered 500.' },
      { attempt: 2, outcome: 'retrying', status: 307 },
      { attempt: 3, outcome: 'delivered', status: 204, invocationId: waiting.invocationId },
      { messageId: ids[3], attempt: 1, outcome: 'delivered', event: 'run.finished', durationMs: expect.any(Number) },
    ]);
    expect(JSON.stringify(await log())).not.toContain('private words');
  });

  test.concurrent('hears only of its events and agents, and of nothing from before it was made', async () => {
    const { api, spec, site, webhooks, say, settled } = await hooked(undefined, {
      events: ['run.finished'],
      agents: ['a'],
    });
    await say();
    await api.agent(refunding(), 'a');
    const run = await api.run('s', 'go', { appName: 'a', userId: 'ann' });
    await webhooks.put('late', { url: `${spec.url}/late`, events: spec.events.concat('run.waiting') });
    await api.ok('POST', `/runs/${run.invocationId}/cancel`);
    await settled();
    expect(site.visits.map(({ url, body }) => `${url} ${JSON.parse(body).data.status}`).toSorted()).toEqual([
      '/ cancelled',
      '/late cancelled',
    ]);
  });

  test.concurrent('hears once of each of many runs, and its log keeps the latest attempts', async () => {
    const { api, heard, log, settled } = await hooked();
    const session = await api.session(llm(() => 'done'));
    const runs = await Promise.all(Array.from({ length: 20 }, () => api.run(session)));
    await settled();
    const ids = (items: any[]) => items.map(({ invocationId }) => invocationId).toSorted();
    expect(ids(heard().map(({ data }) => data))).toEqual(ids(runs));
    expect((await log()).map(({ id }) => id).slice(0, 6)).toEqual(['20', '19', '18', '17', '16', '15']);
    await api.run(session);
    await settled();
    expect((await log()).length).toBe(6);
  });

  test.concurrent('gets a summary of a run that is too large', async () => {
    const { say, heard, settled } = await hooked();
    const { invocationId } = await say('é'.repeat(40_000));
    await settled();
    expect(heard()).toMatchObject([{ data: { invocationId, status: 'completed', truncated: true } }]);
    expect(heard()[0].data).not.toHaveProperty('output');
  });

  test.concurrent('shows its secret once, and signs with the old one too during a rotation', async () => {
    const { webhooks, spec, secret, site, say, settled, log, api } = await hooked();
    const shown = [await webhooks.put('crm', spec), await webhooks.get('crm'), await webhooks.list()];
    const stored = await query(databaseUrl, 'SELECT * FROM webhooks');
    expect(JSON.stringify([shown, stored])).not.toContain(secret.slice(6));
    const second = (await webhooks.rotate('crm')).secret;
    const { sessionId } = await say();
    await settled();
    expect(verify(secret, site.visits[0])).toEqual(verify(second, site.visits[0]));

    const third = (await webhooks.rotate('crm', { graceSeconds: 0 })).secret;
    await webhooks.resend('crm', (await log())[0].id);
    await settled();
    const [first, again] = site.visits;
    expect([idOf(again), verify(third, again)]).toEqual([idOf(first), verify(secret, first)]);
    for (const old of [secret, second]) expect(() => verify(old, again)).toThrow('No matching signature');
    await api.ok('DELETE', `/sessions/${sessionId}`);
    await expect(webhooks.resend('crm', (await log())[0].id)).rejects.toThrow('There is no run');
  });

  test.concurrent('takes what is pending to its new address, but not to a successor or past a deletion', async () => {
    const { api, webhooks, spec, site, say, settled } = await hooked((_n, { url }) => (url === '/' ? 503 : 200));
    const tried = (run: any) => until(() => site.visits.some(({ body }) => body.includes(run.invocationId)));
    const [kept, erased] = [await say(), await say()];
    await Promise.all([tried(kept), tried(erased)]);
    await api.ok('DELETE', `/sessions/${erased.sessionId}`);
    await webhooks.put('crm', { ...spec, url: `${site.url}/new` });
    await settled();
    await webhooks.put('crm', spec);
    await tried(await say());
    await webhooks.delete('crm');
    await webhooks.put('crm', { ...spec, url: `${site.url}/successor` });
    await settled();
    const delivered = site.visits.filter(({ url }) => url !== '/');
    expect(delivered.map(({ url, body }) => [url, JSON.parse(body).data.sessionId])).toEqual([
      ['/new', kept.sessionId],
    ]);
  });

  test.concurrent('drops a message after the last attempt, which can then be sent again', async () => {
    let status = 500;
    const { tenant, webhooks, say, settled, log } = await hooked(() => status);
    await say();
    const sql = 'UPDATE outbox SET attempts = 999, due_at = now() WHERE tenant = $1 AND token IS NULL RETURNING id';
    await until(async () => (await query(databaseUrl, sql, [tenant])).length > 0);
    await settled();
    const [last] = await log();
    expect(last).toMatchObject({ attempt: 1000, outcome: 'dropped' });
    status = 200;
    await webhooks.resend('crm', last.id);
    await settled();
    expect((await log())[0]).toMatchObject({ messageId: last.messageId, attempt: 1, outcome: 'delivered' });
  });

  test.concurrent.each([
    ['600', 600],
    [new Date(Date.now() + 1_800_000).toUTCString(), 1800],
    ['9'.repeat(400), 3600],
  ])('waits as long as a Retry-After asks, up to an hour (%#)', async (wait, seconds) => {
    const { tenant, webhooks, spec, site, say } = await hooked(() => 429);
    await webhooks.put('crm', { ...spec, url: `${site.url}/?wait=${encodeURIComponent(wait)}` });
    await say();
    const sql =
      'SELECT extract(epoch FROM due_at - now())::float8 AS left FROM outbox WHERE tenant = $1 AND attempts > 0';
    const { left } = await until(async () => (await query(databaseUrl, sql, [tenant]))[0]);
    expect(left).toBeGreaterThan(seconds - 300);
    expect(left).toBeLessThanOrEqual(seconds);
  });

  test.concurrent('keeps its URL to itself, but for the origin', async () => {
    const { api, webhooks, spec, site, say, settled, log } = await hooked((n) => (n === 1 ? 500 : 200));
    await webhooks.put('crm', { ...spec, url: `${site.url}/hushpath?key=hushquery`, paused: true });
    const saved = await webhooks.put('crm', { events: spec.events });
    await expect(webhooks.put('new', { events: spec.events })).rejects.toThrow('url: Required for a new webhook');
    await say();
    await settled();
    expect([saved.origin, site.visits[1].url]).toEqual([site.url, '/hushpath?key=hushquery']);
    const exported = await (await api.fetch('GET', '/export')).text();
    expect(JSON.stringify([saved, await webhooks.list(), await log(), exported])).not.toContain('hush');
    expect(await tracesOf('hushpath', databaseUrl)).toEqual([]);
  });

  test.concurrent('is paused by an answer of 410', async () => {
    const { webhooks, site, say, settled, log } = await hooked(() => 410);
    for (const _ of [1, 2]) await say().then(settled);
    expect([site.visits.length, (await webhooks.get('crm')).paused]).toEqual([1, true]);
    expect(await log()).toMatchObject([{ outcome: 'dropped', status: 410 }]);
  });

  test.concurrent('keeps a temporary session until its run is told of', async () => {
    let status = 503;
    const { api, tenant, webhooks, spec, heard, settled } = await hooked((_n, { body }) =>
      body.includes('owed') ? status : 200,
    );
    for (const content of ['owed', 'told']) {
      const model = await api.agent(llm(() => content));
      await api.ok('POST', '/openai/chat/completions', { model, messages: [{ role: 'user', content }] });
    }
    await until(() => heard().some(({ data }) => data.output === 'told'));
    // Their ids tell their age.
    await query(databaseUrl, "UPDATE sessions SET id = 'tmp:0000' || key WHERE tenant = $1", [tenant]);
    const left = async () => (await query(databaseUrl, 'SELECT FROM sessions WHERE tenant = $1', [tenant])).length;
    await until(async () => (await left()) < 2);
    expect(await left()).toBe(1);
    status = 200;
    await webhooks.put('crm', spec);
    await settled();
    expect((await webhooks.deliveries('crm')).items[0]).toMatchObject({ outcome: 'delivered' });
  });

  test.concurrent('reaches only the addresses that its tenant is granted, when saved and when sent', async () => {
    const { api, tenant, spec, site, say, log, webhooks } = await hooked(() => 503);
    const closed = await startSite();
    for (const [url, error] of [
      [closed.url, /private address/],
      [`ftp://${site.host}`, /http/],
      [`http://ann:pw@${site.host}`, /password/],
    ] as const)
      expect((await api.send('PUT', '/webhooks/bad', { ...spec, url })).body.error).toMatch(error);
    await webhooks.put('second', { ...spec, paused: true });
    expect((await api.send('PUT', '/webhooks/third', spec)).body.code).toBe('limit_reached');
    await say();
    await admin.ok('PATCH', `/tenants/${tenant}`, { grants: { egress: [] } });
    await until(async () => (await log())[0]?.problem?.includes('private address'));
    expect(closed.connections).toBe(0);
    await webhooks.delete('crm');
  });
});

test('a message outlives the processes that ran the run and that were sending it', async () => {
  const { api, site, heard, settled, tenant } = await hooked((n) => (n === 1 ? new Promise(() => {}) : 200));
  const session = await api.session(llm(() => 'done'));
  // With this one frozen, the other is the one that sends.
  server.signal('SIGSTOP');
  try {
    await api.on(doomed).run(session);
    await until(() => site.visits.length > 0);
    await doomed.kill();
    expect(await query(databaseUrl, 'SELECT kind FROM outbox WHERE tenant = $1', [tenant])).toEqual([
      { kind: 'webhook' },
    ]);
    // Its lease would last as long as a receiver may take.
    await query(databaseUrl, 'UPDATE outbox SET due_at = now() WHERE tenant = $1', [tenant]);
  } finally {
    server.signal('SIGCONT');
  }
  await settled();
  expect(heard()).toMatchObject([{ data: { output: 'done' } }, { data: { output: 'done' } }]);
  expect(idOf(site.visits[1])).toBe(idOf(site.visits[0]));
});
