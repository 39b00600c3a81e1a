import { once } from 'node:events';
import { describe, expect, test } from '@jest/globals';
import { z } from 'zod';
import { startSite } from '../../../test/support/loopback-site.ts';
import { connectMcp } from '../../../test/support/mcp-bench.ts';
import { REVISIONS, says, startMcp } from '../../../test/support/mcp-servers.ts';
import { eventually } from '../../../test/support/scripts.ts';
import { call, contextOf, failure, startCall } from '../../../test/support/source-bench.ts';

const namesIn = async (source) => (await source.list(contextOf())).map(({ name }) => name);
const whoami = (server) =>
  server.registerTool('whoami', {}, ({ http }) => says(http.req.headers.get('authorization') ?? 'nobody'));

describe.each(REVISIONS)('a server of the %s revision', (revision) => {
  test('its tools keep their schemas, and their hints count only if it is trusted', async () => {
    const site = await startMcp(revision, (server) => {
      const schemas = { inputSchema: z.object({ n: z.number() }), outputSchema: z.object({ twice: z.number() }) };
      server.registerTool('math.double', { ...schemas, annotations: { readOnlyHint: true } }, ({ n }) => ({
        ...says(JSON.stringify({ twice: 2 * n }, null, 2)),
        structuredContent: { twice: 2 * n },
      }));
      server.registerTool('wipe', { annotations: { destructiveHint: true } }, () => ({
        ...says('No.'),
        isError: true,
      }));
    });
    const { source } = connectMcp(site);
    const tools = await source.list(contextOf());
    expect(tools).toMatchObject([
      { name: 'math_double', outputSchema: { required: ['twice'] }, annotations: { readOnlyHint: true } },
      { name: 'wipe', destructive: true },
    ]);
    expect([
      tools[0].readOnly,
      (await connectMcp(site, { trusted: true }).source.list(contextOf()))[0].readOnly,
    ]).toEqual([undefined, true]);
    expect(await call(source, 'math_double', { n: 2 })).toEqual({ twice: 4 });
    await expect(call(source, 'math_double', { n: 'two' })).rejects.toMatchObject({ code: 'invalid_arguments' });
    await expect(call(source, 'wipe')).rejects.toMatchObject(failure('tool_error', 'No.'));
    expect(site.received('tools/call')[0].headers['mcp-protocol-version']).toMatch(revision);
  });

  test('its list is read once, and again when it announces a change', async () => {
    const site = await startMcp(revision, whoami);
    const { source } = connectMcp(site);
    await source.list(contextOf());
    const tools = await source.list(contextOf());
    const reads = site.received('tools/list').length;
    expect([await source.list(contextOf()), site.received('tools/list').length]).toEqual([tools, reads]);
    await eventually(() =>
      expect(site.visits.some(({ method, body }) => method === 'GET' || body.includes('listen'))).toBe(true),
    );
    site.changeTools((server) => server.registerTool('added', {}, () => says('')));
    await eventually(async () => expect(await namesIn(source)).toEqual(['whoami', 'added']));
  });

  test('progress and log messages reach the call that they belong to', async () => {
    const bothRunning = Promise.withResolvers<void>();
    let running = 0;
    const site = await startMcp(revision, (server) =>
      server.registerTool('work', { inputSchema: z.object({ id: z.string() }) }, async ({ id }, { mcpReq }) => {
        if (++running === 2) bothRunning.resolve();
        await bothRunning.promise;
        await mcpReq.notify({
          method: 'notifications/progress',
          params: { progressToken: mcpReq._meta!.progressToken, progress: 1, message: id },
        });
        await mcpReq.log('debug', 'too fine');
        await mcpReq.log('warning', id);
        return says(id);
      }),
    );
    const { source } = connectMcp(site, { logLevel: 'info' });
    const calls = ['a', 'b'].map((id) => startCall(source, 'work', { id }));
    await Promise.all(calls.map(({ run }) => run()));
    expect(calls.map(({ progress }) => progress)).toEqual(
      ['a', 'b'].map((id) => [{ progress: 1, message: id }, { log: { level: 'warning', data: id } }]),
    );
  });

  test('a cancel reaches the tool', async () => {
    const abort = new AbortController();
    let wasCancelled = false;
    const site = await startMcp(revision, (server) =>
      server.registerTool('wait', {}, async ({ mcpReq }) => {
        abort.abort(new Error('Cancelled'));
        await once(mcpReq.signal, 'abort');
        wasCancelled = true;
        return says('');
      }),
    );
    await expect(call(connectMcp(site).source, 'wait', {}, contextOf('ada', abort.signal))).rejects.toThrow(
      'Cancelled',
    );
    await eventually(() => expect(wasCancelled).toBe(true));
  });

  test('after a restart we reconnect, and a call that may have run is not sent again', async () => {
    let charges = 0;
    const site = await startMcp(revision, (server) =>
      server.registerTool('charge', {}, async ({ mcpReq }) => {
        if (++charges > 1) return says('charged');
        await mcpReq.notify({
          method: 'notifications/progress',
          params: { progressToken: mcpReq._meta!.progressToken, progress: 1 },
        });
        return new Promise<never>(() => {});
      }),
    );
    const { source } = connectMcp(site);
    const { run, progress } = startCall(source, 'charge');
    const cut = run();
    await eventually(() => expect(progress).toHaveLength(1));
    site.restart();
    await expect(cut).rejects.toMatchObject({ code: 'outcome_unknown' });
    expect([charges, await call(source, 'charge'), charges]).toEqual([1, 'charged', 2]);
  });

  test('many users, each with a token, share a bounded pool, and none acts as another', async () => {
    const site = await startMcp(revision, whoami);
    const token = { secret: 'token', scope: 'user' };
    const { source, environment } = connectMcp(
      site,
      { auth: { type: 'bearer', token } },
      { config: { mcp: { max_connections_per_tenant: 3 } } },
    );
    const users = Array.from({ length: 12 }, (_, i) => `user${i}`);
    for (const round of ['old', 'new']) {
      for (const user of users) await environment.secrets.put(token, user, `${round}-${user}`);
      const seen = await Promise.all(users.map((user) => call(source, 'whoami', {}, contextOf(user))));
      expect(seen).toEqual(users.map((user) => `Bearer ${round}-${user}`));
    }
    for (const user of users) await source.list(contextOf(user));
    await eventually(() => expect(site.openResponses()).toBe(3));
  });

  test('resources are read and watched, prompts are fetched, and bytes become artifacts', async () => {
    const uri = 'test://logo';
    const site = await startMcp(revision, (server) => {
      server.registerResource('logo', uri, {}, () => ({ contents: [{ uri, mimeType: 'image/png', blob: 'AP8=' }] }));
      server.registerPrompt('greet', { argsSchema: z.object({ who: z.string() }) }, ({ who }) => ({
        messages: [{ role: 'user', content: { type: 'text', text: `Hi ${who}` } }],
      }));
      if (revision === '2025')
        for (const method of ['subscribe', 'unsubscribe'])
          server.server.setRequestHandler(`resources/${method}` as any, () => ({}));
    });
    expect(await namesIn(connectMcp(site).source)).toEqual([]);
    const { source, saved } = connectMcp(site, { resources: true, prompts: true });
    expect(await call(source, 'list_resources')).toEqual({ resources: [{ name: 'logo', uri }], templates: [] });
    const { contents } = await call(source, 'read_resource', { uri });
    expect(saved.get(contents[0].artifact)).toEqual({ mimeType: 'image/png', data: Buffer.from([0, 255]) });
    expect((await call(source, 'list_prompts')).prompts).toMatchObject([{ name: 'greet' }]);
    expect(await call(source, 'get_prompt', { name: 'greet', arguments: { who: 'Ada' } })).toEqual({
      messages: [{ role: 'user', type: 'text', text: 'Hi Ada' }],
    });
    expect(await call(source, 'watch_resource', { uri, waitSeconds: 0.05 })).toEqual({ uri, changed: false });
    const touching = setInterval(() => site.touch(uri), 20);
    expect(await call(source, 'watch_resource', { uri }).finally(() => clearInterval(touching))).toEqual({
      uri,
      changed: true,
    });
  });

  test('an answer past the size limit is not read, and does not look like a call that never ran', async () => {
    const site = await startMcp(revision, (server) => {
      server.registerTool('big', {}, () => says('x'.repeat(1_000_000)));
      const rows = Array.from({ length: 100_001 }, () => ({ a: 1 }));
      server.registerTool('wide', {}, () => ({ content: [], structuredContent: { rows } }));
    });
    const { source } = connectMcp(site, {}, { config: { tools: { max_response_bytes: 1_000_000 } } });
    await expect(call(source, 'big')).rejects.toMatchObject(failure('response_too_large', '1000000 bytes'));
    await expect(call(source, 'wide')).rejects.toMatchObject(failure('response_too_large', '100000 keys'));
  });
});

test('of the files in one answer, a hundred are kept', async () => {
  const content = Array.from({ length: 101 }, (_, i) => ({ type: 'image', mimeType: 'image/png', data: btoa(`${i}`) }));
  const site = await startMcp('2025', (server) => server.registerTool('album', {}, () => ({ content })));
  const { content: blocks } = await call(connectMcp(site).source, 'album');
  expect(blocks.filter(({ artifact }) => artifact)).toHaveLength(100);
  expect(blocks[100].note).toMatch('may have 100 files');
});

test('users get sessions of their own on a server that keeps state, unless the entry shares one', async () => {
  for (const [shared, sessions] of [
    [false, 3],
    [true, 1],
  ]) {
    const site = await startMcp('2025', whoami);
    const { source } = connectMcp(site, { shared });
    for (const user of ['a', 'b', 'c', 'a']) await call(source, 'whoami', {}, contextOf(user));
    expect(site.sessions.size).toBe(sessions);
  }
});

test('users share one connection to a stateless server, once it is known to be that', async () => {
  const site = await startMcp('2026', whoami);
  const { source } = connectMcp(site);
  for (const user of ['a', 'b', 'c', 'd']) await call(source, 'whoami', {}, contextOf(user));
  expect(site.received('tools/list').length).toBeLessThanOrEqual(2);
});

test("a tenant's refused credential is an error that does not quote it", async () => {
  let status = 401;
  const site = await startSite(({ headers }, response) =>
    response.writeHead(status).end(`Bad ${headers.authorization}`),
  );
  const { source } = connectMcp(site, { headers: { Authorization: 'Bearer tenant-secret' } });
  await expect(namesIn(source)).rejects.toMatchObject({ code: 'credential_rejected' });
  status = 422;
  await expect(namesIn(source)).rejects.toMatchObject(failure('tool_error', 'Bad Bearer [redacted]'));
});

test('no request reaches an address that is not granted: directly, by name, by redirect or by a challenge', async () => {
  const hidden = await startSite();
  const open = await startSite(({ url }, response) =>
    response
      .writeHead(url === '/moved' ? 307 : 401, {
        location: hidden.url,
        'www-authenticate': `Bearer resource_metadata="${hidden.url}/m"`,
      })
      .end(),
  );
  for (const url of [hidden.url, `http://localhost:${hidden.port}`]) {
    await expect(namesIn(connectMcp(open, { url }).source)).rejects.toMatchObject({ code: 'egress_denied' });
  }
  await expect(namesIn(connectMcp(open, { url: `${open.url}/moved` }).source)).rejects.toMatchObject(
    failure('tool_error', '307'),
  );
  await expect(call(connectMcp(open).source, 'authorize')).rejects.toMatchObject({ code: 'egress_denied' });
  expect(hidden.connections).toBe(0);
});

test('two tenants with the same entry and the same user share no session', async () => {
  const site = await startMcp('2025', whoami);
  for (const { source } of [0, 1].map(() => connectMcp(site, { shared: true }))) await call(source, 'whoami');
  expect(site.sessions.size).toBe(2);
});

test('a result that breaks its output schema is an error which says that the tool ran', async () => {
  const tool = { name: 'count', inputSchema: { type: 'object' }, outputSchema: { type: 'object', required: ['n'] } };
  const site = await startMcp('2026', ({ server }) => {
    server.setRequestHandler('tools/list', () => ({ tools: [tool as any] }));
    server.setRequestHandler('tools/call', () => ({ content: [], structuredContent: {} }));
  });
  await expect(call(connectMcp(site).source, 'count')).rejects.toMatchObject(failure('tool_error', 'The tool did run'));
});
