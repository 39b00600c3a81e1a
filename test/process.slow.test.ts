import { describe, expect, test } from '@jest/globals';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { Client, typesOf, until } from './support/client.ts';
import { readReference } from './support/reference.ts';
import { runKeelson } from './support/server.ts';
import { createDatabase, query } from './support/services.ts';
import { startWorld } from './support/world.ts';

const ORIGIN = 'https://app.example';

function extension(name: string) {
  return `import { defineTool } from 'keelson';
import { z } from 'zod';
import { factor } from './factor.ts';
const execute = ({ n }: { n: number }): number => n * factor;
export default { tools: [defineTool({ name: '${name}', description: '', input: z.object({ n: z.number() }), execute })] };`;
}

const { server, admin, api, llm, replica, databaseUrl } = await startWorld({
  config: `[server]\ncors_origins = ["${ORIGIN}"]`,
});
const curl = /curl -N (?<url>\S+) -H 'Authorization: Bearer (?<key>\S+)' .*-d '(?<body>.+)'/.exec(
  await until(() => server.output().includes('curl') && server.output()),
)!.groups!;
const first = new Client(server.url, curl.key);

describe('the first start', () => {
  test('prints a request that streams a tool call and an answer, which says that it is not from a real model', async () => {
    expect(server.output()).toContain(`Keelson is at ${server.url}`);
    const stream = await first.stream('POST', curl.url.replace(`${server.url}/api/v1`, ''), curl.body);
    expect(typesOf(await stream.done)).toEqual([
      'run.started',
      'message',
      'tool.started',
      'tool.result',
      'message',
      'run.finished',
    ]);
    expect(stream.text).toMatch(/42.*not a real model/);
  });

  test.each([
    ['writer', ['drafter', 'review', 'review.critic']],
    ['panel', ['debate', 'debate.advocate', 'debate.sceptic', 'judge']],
  ])('makes the example workflow %s', async (appName, branches) => {
    const run = await first.run(appName, 'Four-day weeks', { appName, userId: 'me' });
    expect(run).toMatchObject({ status: 'completed', output: expect.stringContaining('not a real model') });
    expect(run.events.filter((event) => event.type === 'agent.started').map((event) => event.branch)).toEqual(branches);
  });
});

describe('a later start', () => {
  test('shows no key, leaves a changed example alone, loads TypeScript from any folder, and stops cleanly', async () => {
    await first.ok('PUT', '/agents/panel', { type: 'llm' });
    const folders = ['bare', 'commonjs', 'typeless'];
    const later = await replica({
      config: `extensions = ${JSON.stringify(folders.map((folder) => `./${folder}/tools.ts`))}`,
      files: {
        'commonjs/package.json': '{"type":"commonjs"}',
        'typeless/package.json': '{}',
        ...Object.fromEntries(
          folders.flatMap((folder) => [
            [`${folder}/tools.ts`, extension(folder)],
            [`${folder}/factor.ts`, 'export const factor: number = 2;'],
          ]),
        ),
      },
    });
    expect((await first.on(later).ok('GET', '/agents/panel')).definition).toEqual({ type: 'llm' });
    const calls = folders.map((name, n) => ({ name, args: { n } }));
    const agent = llm(({ results }) => (results.length > 0 ? results.join() : calls), { tools: folders });
    expect((await api.on(later).run(await api.on(later).session(agent))).output).toBe('0,2,4');
    expect(
      (await fetch(`${later.url}/health`, { headers: { origin: ORIGIN } })).headers.has('access-control-allow-origin'),
    ).toBe(false);

    await later.stop();
    expect(await later.exited).toBe(0);
    const lines = later.output().trim().split('\n');
    expect(lines.filter((line) => !line.startsWith('{'))).toEqual([]);
    expect(JSON.parse(lines.at(-1)!).msg).toBe('stopped');
  });
});

describe('a start that cannot work says why in one line, and stops', () => {
  const line = (pattern: string) => ({ code: 1, output: expect.stringMatching(new RegExp(`^.*${pattern}.*\\n$`)) });

  test('with the wrong secret key', async () => {
    const env = { KEELSON_SECRET_KEY: 'another-key-0123456789abcdef0123456789' };
    expect(await runKeelson({ databaseUrl, env, args: ['worker'] })).toEqual(
      line('not the secret key.*KEELSON_SECRET_KEY'),
    );
  });

  test('on a port in use, without spending the one showing of the key', async () => {
    const fresh = await createDatabase();
    const { port } = new URL(server.url);
    expect(await runKeelson({ databaseUrl: fresh, env: { PORT: port } })).toEqual(
      line(`Cannot listen on 127.0.0.1:${port}.*PORT`),
    );
    expect(await query(fresh, 'SELECT id FROM tenants')).toEqual([]);
  });

  test('with a broken extension', async () => {
    const files = { 'tools.ts': 'export default { tools: [ };' };
    expect(await runKeelson({ databaseUrl, config: 'extensions = ["./tools.ts"]', files, args: ['worker'] })).toEqual(
      line('tools.ts: The extension did not load'),
    );
  });

  test('with a database that does not exist', async () => {
    expect(await runKeelson({ databaseUrl: `${databaseUrl}_not`, args: ['migrate'] })).toEqual(line('does not exist'));
  });
});

test('a page from a listed origin may call the API, and read its errors and streams', async () => {
  const allowed = (response: Response) => response.headers.get('access-control-allow-origin');
  const preflight = (origin: string) =>
    fetch(`${server.url}/api/v1/sessions/s`, {
      method: 'OPTIONS',
      headers: { origin, 'access-control-request-method': 'PATCH', 'access-control-request-headers': 'authorization' },
    });
  expect(Object.fromEntries((await preflight(ORIGIN)).headers)).toMatchObject({
    'access-control-allow-origin': ORIGIN,
    'access-control-allow-methods': expect.stringContaining('PATCH'),
    'access-control-allow-headers': 'authorization',
  });
  expect(allowed(await preflight('https://other.example'))).toBeNull();

  const headers = { origin: ORIGIN };
  const refused = await new Client(server.url, 'wrong').fetch('POST', '/sessions', {}, headers);
  expect([refused.status, allowed(refused)]).toEqual([401, ORIGIN]);
  const stream = await api.fetch(
    'POST',
    `/sessions/${await api.session({ type: 'llm' })}/run/sse`,
    { newMessage: 'hi' },
    headers,
  );
  expect(allowed(stream)).toBe(ORIGIN);
  expect(stream.headers.get('access-control-expose-headers')).toContain('x-invocation-id');
  expect(await stream.text()).toContain('run.finished');
});

test('the log has a line for each request and run, with ids and without what was said', async () => {
  const { invocationId: runId } = await first.run('logged', 'confidential', { appName: 'assistant', userId: 'me' });
  const lines = await until(() => {
    const found = server
      .output()
      .split('\n')
      .slice(0, -1)
      .filter((text) => text.includes(runId));
    return found.length === 2 && found.map((text) => JSON.parse(text));
  });
  const ids = { level: 'info', tenant: 'default', sessionId: 'logged', runId };
  expect(lines).toMatchObject([
    { ...ids, msg: 'run finished', status: 'completed' },
    { ...ids, msg: 'request', method: 'POST', route: '/api/v1/sessions/:id/run', status: 200, ms: expect.any(Number) },
  ]);
  expect(server.output()).not.toContain('confidential');
});

test('the probes need no key, and pass over a wrong one', async () => {
  const probe = async (path: string) =>
    (await fetch(server.url + path, { headers: { authorization: 'Bearer x' } })).text();
  expect([await probe('/health'), await probe('/readiness')]).toEqual(['OK', 'READY']);
});

describe('the reference', () => {
  test('describes each operation, with schemas that compile, with or without Unicode patterns', async () => {
    const { document, operations } = await readReference(server.url);
    const ajv = new Ajv2020({ strict: false, validateFormats: false });
    expect(document.openapi).toBe('3.1.0');
    expect(new Set(operations.map((operation) => operation.operationId)).size).toBe(operations.length);
    for (const { path, summary, parameters = [], requestBody, responses } of operations) {
      const inPath = parameters.filter((parameter) => parameter.in === 'path').map(({ name }) => `{${name}}`);
      expect([path, Boolean(summary), inPath.toSorted()]).toEqual([
        path,
        true,
        (path.match(/{\w+}/g) ?? []).toSorted(),
      ]);
      const bodies = [requestBody, responses[200]].flatMap((body) => Object.values<any>(body?.content ?? {}));
      for (const { schema = {} } of [...parameters, ...bodies])
        expect([path, ajv.validateSchema(schema)]).toEqual([path, true]);
    }
    const text = JSON.stringify(document);
    for (const [, name] of text.matchAll(/"\$ref":"([^"]*)"/g))
      expect(document).toHaveProperty(name.split('/').slice(1));
    expect(text).not.toContain(String.raw`\\p{`);
  });

  test('matches the replies that are really sent, to the examples that it gives', async () => {
    const { document, operations } = await readReference(server.url);
    const ajv = new Ajv2020({ strict: false, validateFormats: false });
    async function check(client: Client, method: string, template: string, id = '') {
      const { requestBody, responses } = operations.find((known) => known.method === method && known.path === template);
      const body = await client.ok(
        method,
        template.replace(/{\w+}/, id),
        requestBody?.content['application/json'].schema.example,
      );
      const schema = { ...responses[200].content['application/json'].schema, components: document.components };
      expect([template, ajv.validate(schema, body) || ajv.errorsText()]).toEqual([template, true]);
      return body;
    }
    await check(admin, 'POST', '/tenants');
    await check(first, 'POST', '/tokens');
    const { sessionId } = await check(first, 'POST', '/sessions');
    const { invocationId } = await check(first, 'POST', '/sessions/{id}/run', sessionId);
    await check(first, 'GET', '/runs/{id}', invocationId);
    for (const path of ['/sessions', '/sessions/{id}', '/sessions/{id}/events'])
      await check(first, 'GET', path, sessionId);
  });

  test('has a page that loads nothing from another host', async () => {
    const page = await fetch(`${server.url}/docs`);
    const links = [...(await page.text()).matchAll(/(?:src=|href=|url: )["'](?!data:)([^"']+)/g)].map(
      ([, link]) => new URL(link, page.url),
    );
    expect(links).toHaveLength(3);
    for (const link of links) {
      const response = await fetch(link);
      expect([link.origin, response.status, (await response.bytes()).length > 10_000]).toEqual([server.url, 200, true]);
    }
  });
});
