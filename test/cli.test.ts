import { afterAll, describe, expect, jest, test } from '@jest/globals';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { text } from 'node:stream/consumers';
import { KeelsonClient } from '#client/client';
import { applyAll } from '../apps/cli/apply/apply.ts';
import { definitionFiles, readDefinitions } from '../apps/cli/apply/definitions.ts';
import type { Keyboard, Reply } from '../apps/cli/chat/keyboard.ts';
import { Transcript } from '../apps/cli/chat/transcript.ts';
import { Turn } from '../apps/cli/chat/turn.ts';
import { until } from './support/client.ts';
import { command, folderWith, startCommand } from './support/command-line.ts';
import { scratchFolder } from './support/processes.ts';
import { call, calling, gate } from './support/puppets.ts';
import { createEmptyDatabase, query, redisUrl, startPgBouncer } from './support/services.ts';
import { startWorld } from './support/world.ts';

// Too long a path for a socket.
const local = { KEELSON_DATA_DIR: join(scratchFolder(), 'x'.repeat(100)) };
const { api, server, llm, tool, databaseUrl } = await startWorld({ env: local });
const env = { KEELSON_URL: server.url, KEELSON_API_KEY: api.key };
const client = new KeelsonClient({ url: server.url, apiKey: api.key });

async function listen(answer: Parameters<typeof createServer>[1]): Promise<string> {
  const site = createServer(answer!);
  await once(site.listen(0, '127.0.0.1').unref(), 'listening');
  return `http://127.0.0.1:${(site.address() as AddressInfo).port}`;
}

describe('finding the server', () => {
  test.concurrent('the local one needs neither address nor key, nor the variables of its configuration', async () => {
    const cwd = folderWith({ 'config.toml': '[model]\napi_key = "${NOT_SET_HERE}"' });
    const [chat, made] = await Promise.all([
      command(['chat', 'What is 6 * 7?'], { cwd, env: local }),
      command(['tenants', 'create', 'acme', '--tokens-per-day', '500'], { cwd, env: local }),
    ]);
    expect(chat).toMatchObject({ code: 0, stdout: expect.stringMatching(/^The calculator tool returned .*42/) });
    const acme = new KeelsonClient({ url: server.url, apiKey: made.stdout });
    expect((await acme.usage.report()).budget).toEqual({ tokensPerDay: 500 });
  });

  test.concurrent('an empty key is refused, and does not act as the tenant default', async () => {
    const refused = await command(['secrets', 'set', 'shop'], { env: { ...local, KEELSON_API_KEY: '' }, input: 'x' });
    expect(refused).toMatchObject({ code: 4, stderr: expect.stringContaining('KEELSON_API_KEY is empty') });
  });

  test.concurrent('no local key goes to another address', async () => {
    let requests = 0;
    const KEELSON_URL = await listen((_request, response) => response.end(String(++requests)));
    const { code, stderr } = await command(['tenants', 'list'], { env: { ...local, KEELSON_URL } });
    expect({ code, requests }).toEqual({ code: 4, requests: 0 });
    expect(stderr).toContain('KEELSON_ADMIN_KEY');
  });
});

describe('chat with one prompt', () => {
  test.concurrent('prints the answer alone, and lets no escape sequence through', async () => {
    const hostile = 'a\u001B]0;title\u0007\u009B2J\rb';
    const agent = llm(({ results }) => (results.length > 0 ? hostile : ['Looking.', call('look', { hostile })]), {
      tools: [tool('look', {}, () => hostile)],
    });
    const { code, stdout, stderr } = await command(['chat', '-a', await api.agent(agent), 'Read:'], {
      env,
      input: 'it',
    });
    expect(agent.prompts[0]!.said).toEqual(['Read:\n\nit']);
    expect({ code, stdout }).toEqual({ code: 0, stdout: String.raw`a\u001b]0;title\u0007\u009b2Jb` + '\n' });
    expect(stderr).toMatch(/^→ look [ -~]+\n← look [ -~]+\n$/);
  });

  test.concurrent('ends with 6 while an approval is open, which `runs approve` gives', async () => {
    const refund = tool('refund', { needsApproval: true });
    const agent = await api.agent(llm(calling(call('refund')), { tools: [refund] }));
    const { code, stdout } = await command(['chat', '-a', agent, '--json', 'go'], { env });
    expect({ code, calls: refund.calls }).toEqual({ code: 6, calls: [] });
    expect(await command(['runs', 'approve', JSON.parse(stdout).invocationId], { env })).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('got {"done":"refund"}'),
    });
  });

  test.concurrent('cancels the run on Ctrl-C', async () => {
    const agent = llm(() => ['So', gate()]);
    const { child, ended } = startCommand(['chat', '-a', await api.agent(agent), '-s', 'stopped', 'go'], { env });
    await until(() => agent.prompts.length);
    child.kill('SIGINT');
    expect(await ended).toMatchObject({ code: 130, stdout: '' });
    expect((await api.events('stopped')).at(-1)).toMatchObject({ status: 'cancelled' });
  });
});

describe('a turn at the keyboard', () => {
  const told = jest.spyOn(process.stderr, 'write').mockReturnValue(true);
  afterAll(() => told.mockRestore());

  async function play(definition: object, ...typed: (string | Reply)[]) {
    const session = await api.session(definition);
    const screen = new PassThrough() as PassThrough & NodeJS.WriteStream;
    const ask = () =>
      Promise.resolve(typed.shift()!).then((reply) => (typeof reply === 'string' ? { text: reply } : reply));
    const turn = new Turn(client, new Transcript({ speech: screen, notes: screen }), { ask } as unknown as Keyboard);
    const run = await turn.play((signal) => client.runs.start(session, { newMessage: 'go' }, { signal }));
    expect(typed).toEqual([]);
    return run;
  }
  const inputSchema = { type: 'object', properties: { amount: { type: 'number' } } };
  const refunding = () => {
    const refund = tool('refund', { needsApproval: true, inputSchema });
    return { refund, agent: llm(calling(call('refund', { amount: 5 })), { tools: [refund] }) };
  };

  test.concurrent('asks again until edited arguments are right', async () => {
    const { refund, agent } = refunding();
    await play(agent, '', 'e', '{oops', '{"amount":"all"}', 'edit', '{"amount":2}');
    expect(refund.calls.map(({ args }) => args)).toEqual([{ amount: 2 }]);
  });

  test.concurrent("gives the model a denial's reason, and a question's answer", async () => {
    const { refund, agent } = refunding();
    expect((await play(agent, 'd', 'too much'))?.output).toContain('too much');
    expect(refund.calls).toEqual([]);
    const asking = llm(calling(call('ask_user', { question: 'Code?' })), { tools: ['ask_user'] });
    expect((await play(asking, '007'))?.output).toBe('got {"answer":"007"}');
  });

  test.concurrent('is cancelled by Ctrl-C at an approval', async () => {
    expect((await play(refunding().agent, { key: 'interrupt' }))?.status).toBe('cancelled');
  });

  test.concurrent('keeps the words of parallel agents apart', async () => {
    const [first, second] = [gate(), gate()];
    const session = await api.session({
      type: 'parallel',
      agents: [llm(() => ['one ', first, 'two'], { name: 'a' }), llm(() => ['uno ', second, 'dos'], { name: 'b' })],
    });
    const screen = new PassThrough() as PassThrough & NodeJS.WriteStream;
    const transcript = new Transcript({ speech: screen, notes: screen });
    let deltas = 0;
    for await (const event of await client.runs.start(session, { newMessage: 'go' })) {
      transcript.show(event);
      if (event.type === 'delta' && ++deltas === 2) [first, second].forEach((waiting) => waiting.open());
    }
    expect(['[a]\none two\n[b]\nuno dos\n', '[b]\nuno dos\n[a]\none two\n']).toContain(await text(screen.end()));
  });
});

describe('apply', () => {
  function apply(yaml: string, dryRun = false) {
    const sources = readDefinitions(definitionFiles([folderWith({ 'team.yaml': yaml })]));
    return Array.fromAsync(applyAll(client, sources, dryRun));
  }

  test.concurrent('saves in the order of use, also agents that hand off to each other, and only once', async () => {
    const team = `
- { name: flow, type: sequential, agents: [desk] }
- { name: desk, type: llm, handoffs: [billing] }
- { name: billing, type: llm, handoffs: [desk], tools: [{ type: agent, agent: sums }] }
- { name: sums, type: llm }`;
    expect((await apply(team, true)).map(({ action }) => action)).toEqual(Array(4).fill('create'));
    expect((await api.send('GET', '/agents/sums')).status).toBe(404);
    expect((await apply(team)).map(({ action }) => action)).toEqual(Array(4).fill('create'));
    expect((await client.agents.get('billing')).definition).toMatchObject({ handoffs: ['desk'] });
    expect((await apply(team)).map(({ action }) => action)).toEqual(Array(4).fill('none'));
  });

  test.concurrent('shows the lines that change, and no credential', async () => {
    const entry = (key: string) => JSON.stringify(tool('pay', { url: 'https://pay.example/', headers: { key } }));
    const agent = (line: string, key: string) =>
      `name: payer\ntype: llm\ninstruction: |\n  Be brief.\n  ${line}\ntools: [${entry(key)}]`;
    const [created] = await apply(agent('Be kind.', 'first-credential'));
    expect(created!.diff).toContain('+      key: (hidden)');
    const [updated] = await apply(agent('Be exact.', 'second-credential'));
    expect(updated).toMatchObject({ action: 'update', version: 2 });
    expect(updated!.diff.filter((line) => /^[+-]/.test(line))).toEqual(['-  Be kind.', '+  Be exact.']);
  });

  test.concurrent("names the file, line and path of the server's faults, and holds back what depends on them", async () => {
    const cwd = folderWith({
      'agents/broken.yml': 'type: llm\ntools:\n  - calculator\n  - no_such_tool\n',
      'agents/more/user.json': '{"type": "sequential", "agents": ["broken"]}',
      'agents/fine.yaml': 'type: llm',
    });
    const { code, stdout, stderr } = await command(['apply', 'agents'], { cwd, env });
    expect(code).toBe(2);
    expect(stdout).toBe('broken: refused\nfine: created, version 1\n  +type: llm\nuser: refused\n');
    expect(stderr).toMatch(/^agents\/broken\.yml:4:5: tools\[1\]: .*no_such_tool.*\nagents\/more\/user\.json:1:1: /);
  });
});

test.concurrent('a wrong command line, a missing thing and a closed pipe each have their status', async () => {
  await api.session({ type: 'llm' });
  const closed = startCommand(['sessions', 'list'], { env });
  closed.child.stdout.destroy();
  const [wrong, missing, absent] = await Promise.all([
    command(['runs', 'list', '--limit', 'many'], { env }),
    command(['sessions', 'get', 'nothing'], { env }),
    command(['runs', 'list']),
  ]);
  expect([wrong.code, absent.code, missing.code]).toEqual([2, 3, 5]);
  expect(await closed.ended).toMatchObject({ code: 0, stderr: '' });
});

test.concurrent('doctor names each fault and its cure, shows no key, and changes nothing', async () => {
  const requests: string[] = [];
  const site = await listen(({ method, url, headers }, response) => {
    requests.push(`${method} ${url}`);
    const key = headers['x-api-key'] ?? headers.authorization;
    response.writeHead(key === 'good-key' ? 200 : 401).end(JSON.stringify({ data: [], error: key }));
  });
  const DATABASE_URL = await createEmptyDatabase();
  const cwd = folderWith({
    'config.toml': `
      data_dir = "data"
      auth = { admin_key = "${'a'.repeat(32)}", secret_key = "${'s'.repeat(32)}" }
      providers.good = { kind = "anthropic", base_url = "${site}", api_key = "good-key" }
      providers.bad = { base_url = "${site}/v1", api_key = "wrong-key" }`,
  });
  const { code, stdout } = await command(['doctor', '--json'], {
    cwd,
    env: { DATABASE_URL, REDIS_URL: await redisUrl() },
  });
  expect(code).toBe(1);
  const lines = JSON.parse(stdout).map((found: any) => `${found.status} ${found.part}: ${found.message} ${found.cure}`);
  for (const line of [
    /^ok database: Postgres \d+/,
    /^warning database: .*behind.*keelson migrate/,
    /^ok database: No pooler/,
    /^ok redis: Redis \d+/,
    /^ok models: good: .*takes the key/,
    /^failed models: bad: .*refuses the key.*\[providers\.bad\] api_key/,
  ])
    expect(lines).toContainEqual(expect.stringMatching(line));
  expect(stdout).not.toContain('wrong-key');
  expect(requests).toEqual(['GET /v1/models', 'GET /v1/models']);
  expect(readdirSync(cwd)).toEqual(['config.toml']);
  expect(await query(DATABASE_URL, "SELECT FROM pg_tables WHERE schemaname = 'public'")).toEqual([]);
});

test.concurrent('doctor finds a wrong secret key, and a pooler that drops notifications', async () => {
  const pooler = await startPgBouncer(databaseUrl);
  const keys = { KEELSON_ADMIN_KEY: server.adminKey, KEELSON_SECRET_KEY: 'another key'.repeat(3) };
  const { code, stdout } = await command(['doctor'], { env: { ...keys, DATABASE_URL: pooler.url } });
  await pooler.stop();
  expect(code).toBe(1);
  expect(stdout).toMatch(/failed +database .*secret key.*\n.*KEELSON_SECRET_KEY.*\nfailed +database .*direct_url/);
});
