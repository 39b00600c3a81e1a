import { execFile } from 'node:child_process';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, test } from '@jest/globals';
import { Client } from './support/client.ts';
import { scratchFolder } from './support/processes.ts';
import { startKeelson } from './support/server.ts';
import { createDatabase } from './support/services.ts';

/** Runs Node on the built package, with no provider's key in its environment. */
async function node(args: string[], env = {}, input = ''): Promise<string> {
  const running = promisify(execFile)(process.execPath, args, {
    env: { PATH: process.env.PATH, HOME: scratchFolder(), ...env },
  });
  running.child.stdin!.end(input);
  return (await running).stdout;
}

const script = (code: string) => node(['--input-type=module', '--eval', code]);
const call = (name: string, args = {}) => ({ calls: [{ name, args }] });

test('invalid states do not compile, and the examples do', async () => {
  const args = ['node_modules/typescript7/bin/tsc', '--project', 'test/library'];
  expect(await node(args).catch((error) => error.stdout || error.message)).toBe('');
}, 120_000);

describe('the example', () => {
  /** The model's replies, and lines that the example must print. */
  const EXAMPLES: Record<string, [unknown[], string[]]> = {
    acp: [
      [
        call('worker', { request: 'Draft it.' }),
        'Faster.',
        call('reviewer', { request: 'Faster.' }),
        'Approved.',
        'Done.',
      ],
      ['← worker {"result":"Faster."}', '← reviewer {"result":"Approved."}', 'orchestrator: Done.'],
    ],
    chat: [['Hello.', 'Ada.'], ['user: What is my name?\nassistant: Ada.']],
    tools: [
      [
        call('price', { item: 'tea' }),
        call('calculator', { expression: '3 * 4' }),
        { text: '12', usage: { inputTokens: 9 } },
      ],
      ['← price {"euros":4}', '← calculator {', '9 tokens in'],
    ],
    workflows: [
      ['{"topics":["a","b"]}', 'Fact.', 'Fact.', 'Rough.', '{"score":5}', 'Polished.', '{"score":9}'],
      ['research.researcher is done\nresearch.researcher is done', 'polish is done\nPolished.'],
    ],
    extraction: [['{"vendor":"Harbour","total":120}', '{"vendor":"Harbour","total":150}'], ['Harbour: 120, then 150']],
    'hr-agent': [
      [call('use_skill', { skill: 'onboarding' }), '# Week one'],
      ['What is the role of Ada?', 'The plan for Ada is ready.', 'plan.md, version 1: 10 bytes'],
    ],
    'coding-agent': [
      [
        call('fs_write_file', { path: 'hello.js', content: 'ahoy()' }),
        call('fs_read_file', { path: 'hello.js' }),
        'Done.',
      ],
      ['Allow fs_write_file?', '← fs_read_file {', 'ahoy()', 'coder: Done.'],
    ],
    mcp: [[call('mcp_demo_get-sum', { a: 19, b: 23 }), 'Done.'], ['19 and 23 is 42']],
    compaction: [
      ['Noted.', 'Noted.', 'Noted.', 'A summary.', 'You sail.'],
      ['compacted to', '8 messages stored, 4 in the prompt'],
    ],
    'background-tasks': [
      [call('export_orders'), 'Started.', 'Exported.'],
      ['clerk: Started.\n  ← export_orders {"rows":1200}\nclerk: Exported.'],
    ],
  };
  // The client's example needs a server, and runs with the client's tests.
  const names = readdirSync('examples').flatMap((file) => /^(?!client\.)(.*)\.ts$/.exec(file)?.[1] ?? []);

  test.each(names)('%s runs against the scripted model', async (name) => {
    const [replies, lines] = EXAMPLES[name];
    const folder = scratchFolder();
    const extension = `import { scriptedModel } from 'keelson/testing';
      export default { providers: { scripted: scriptedModel(${JSON.stringify(replies)}) } };`;
    writeFileSync(join(folder, 'script.ts'), extension);
    writeFileSync(join(folder, 'config.toml'), 'extensions = ["./script.ts"]');
    const output = await node([`examples/${name}.ts`], { KEELSON_CONFIG: join(folder, 'config.toml') }, 'y\n');
    for (const line of lines) expect(output).toContain(line);
    expect(output).not.toMatch(/"error"|failed/);
  });
});

test("a run loads none of the server's packages, and its process ends by itself", async () => {
  const output = await script(`
    import { registerHooks } from 'node:module';
    const urls = new Set();
    registerHooks({ load: (url, context, next) => (urls.add(url), next(url, context)) });
    const { llmAgent, Runner } = await import('keelson');
    const run = await new Runner(llmAgent({ name: 'a', tools: ['calculator'] }), { storage: { sqlite: ':memory:' } }).run('2 + 2');
    console.log(JSON.stringify([run.status, [...urls].flatMap((url) => /node_modules\\/([^/]+)/.exec(url)?.[1] ?? [])]));`);
  const [status, packages] = JSON.parse(output);
  expect([status, packages]).toEqual(['completed', expect.arrayContaining(['zod'])]);
  expect(packages.filter((name: string) => /^(@nestjs|@prisma|pg|bullmq|ioredis|fastify)$/.test(name))).toEqual([]);
});

test.each(['inline', 'worker', 'background'])(
  'after kill -9, the %s call that was under way is not made again',
  async (execution) => {
    const start = `
    import { defineTool, llmAgent, Runner } from 'keelson';
    import { scriptedModel } from 'keelson/testing';
    import { z } from 'zod';
    const execute = () => (console.log('charged'), process.kill(process.pid, 'SIGKILL'));
    const charge = defineTool({ name: 'charge', description: '', input: z.object({}), execution: '${execution}', execute });
    const model = scriptedModel(({ messages }) => (messages.length === 1 ? { calls: [{ name: 'charge' }] } : 'Done.'));
    const storage = { sqlite: ${JSON.stringify(join(scratchFolder(), 'sessions.db'))} };
    const runner = new Runner(llmAgent({ name: 'a', model, tools: [charge] }), { storage });`;
    await expect(script(`${start} await runner.run('go', { sessionId: 's' });`)).rejects.toMatchObject({
      signal: 'SIGKILL',
    });
    const output = await script(`${start}
    const run = await runner.resume('s');
    await runner.idle();
    console.log(run.output, (await runner.session('s')).events.filter((event) => event.outcomeUnknown).length);`);
    expect(output).toBe('Done. 1\n');
  },
);

test("a server runs an extension's agents by their grant, and keeps their tools and models to them", async () => {
  const extension = `
    import { completed, defineSkill, defineTool, inputRequired, llmAgent } from 'keelson';
    import { scriptedModel } from 'keelson/testing';
    import { z } from 'zod';
    const salary = defineTool({ name: 'salary', description: '', input: z.object({}), execute: () => 100 });
    const model = scriptedModel(({ messages }) => messages.length === 1 ? { calls: [{ name: 'salary' }] } : JSON.stringify(messages.at(-1)));
    const payroll = llmAgent({ name: 'payroll', model, tools: [salary] });
    const hr = defineSkill({
      id: 'hr', description: 'Pay.', agents: [payroll], slot: z.string(),
      onRequest: () => inputRequired('Who?', 'hidden-slot'),
      onInput: async (context, { text }) => completed(text + ' ' + (await context.consult(payroll, text))),
    });
    export default { agents: [hr] };`;
  const server = await startKeelson({
    databaseUrl: await createDatabase(),
    config: 'extensions = ["./agents.ts"]',
    files: { 'agents.ts': extension },
  });
  try {
    const admin = new Client(server.url, server.adminKey);
    const tenant = async (id: string, grants: object) =>
      new Client(server.url, (await admin.ok('POST', '/tenants', { id, grants })).apiKey);
    const granted = await tenant('granted', { agents: ['hr'] });
    const other = await tenant('other', { tools: ['*'], providers: ['*'] });
    const say = (api: Client, newMessage: string) =>
      api.send('POST', '/sessions/s/run', { appName: 'hr', userId: 'ann', newMessage });

    expect((await say(granted, 'Pay?')).body).toMatchObject({ status: 'waiting', pauses: [{ message: 'Who?' }] });
    expect((await say(granted, 'Ada')).body.output).toMatch(/^Ada .*"response":100/);
    expect(JSON.stringify(await granted.ok('GET', '/sessions/s/events'))).not.toContain('hidden-slot');
    expect((await say(other, 'Pay?')).status).toBe(404);
    for (const api of [granted, other]) {
      const codeOf = async (fields: object) =>
        (await api.send('PUT', '/agents/thief', { type: 'llm', ...fields })).body.code;
      expect(await codeOf({ tools: ['salary'] })).toBe('unknown_tool');
      expect(await codeOf({ model: 'agent:payroll/model' })).toBe('unknown_provider');
    }
  } finally {
    await server.kill();
  }
});
