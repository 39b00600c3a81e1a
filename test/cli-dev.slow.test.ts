import { afterAll, expect, test } from '@jest/globals';
import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { spawnTethered } from '#bin/tether';
import { BIN, cleanEnvironment, command, folderWith } from './support/command-line.ts';
import { watch } from './support/processes.ts';

const cwd = folderWith({ 'agents/shop.yaml': 'type: llm\ntools: [order_status, calculator]\n' });
const initialised = await command(['init'], { cwd });
const dev = watch(
  spawnTethered(process.execPath, [BIN, 'dev', '--port', '0'], {
    cwd,
    env: cleanEnvironment(cwd),
    stdio: ['ignore', 'pipe', 'pipe'],
  }),
);
afterAll(() => dev.end('SIGKILL'));

const read = (name: string) => readFileSync(join(cwd, name), 'utf8');
const save = (files: Record<string, string>) => folderWith(files, cwd);
const chat = (agent: string, prompt: string) => command(['chat', '--agent', agent, prompt], { cwd });
const example = (language: string) =>
  new RegExp(`\`\`\`${language}\n([^]*?)\`\`\``).exec(read('.agents/skills/keelson/SKILL.md'))![1]!;
const postmaster = () => read('.keelson/postgres/data/postmaster.pid').split('\n')[0];

test('init overwrites nothing, and dev answers from the starter tool with no key of any kind', async () => {
  expect(initialised.stdout).toContain('kept     agents/shop.yaml');
  expect(read('agents/shop.yaml')).toMatch(/^type: llm/);
  await dev.waitFor((line) => line.startsWith('Ready'));
  expect((await chat('shop', 'Call order_status with {"orderId": "A-1001"}')).stdout).toContain('"shipped"');
}, 60_000);

test("a broken save is named, and the next good one, of the skill's own examples, is served on the same database", async () => {
  const before = postmaster();
  const [starter, config] = [read('tools.ts'), read('config.toml')];
  save({ 'agents/more.yaml': 'type: llm\nmodle: x\n' });
  expect(await chat('shop', 'hello')).toMatchObject({
    code: 3,
    stderr: expect.stringContaining('more.yaml:2:1: modle'),
  });

  save({
    'agents/more.yaml': example('yaml'),
    'config.toml': config.replace('"./tools.ts"', '"./tools.ts", "./refunds.ts"'),
    'refunds.ts': example('ts'),
    'tools.ts': `import './helper.ts';\n${starter}`,
    'helper.ts': '\nconst = 1;\n',
  });
  expect(await chat('shop', 'hello')).toMatchObject({ code: 3, stderr: expect.stringContaining('helper.ts:2') });

  save({ 'helper.ts': '' });
  const [refund, report] = await Promise.all([
    chat('refunds', 'Call refund with {"orderId": "A-1001", "euros": 5}'),
    chat('report', 'go'),
  ]);
  expect(refund).toMatchObject({ code: 6, stderr: expect.stringContaining('refund needs approval') });
  expect(report).toMatchObject({ code: 0, stderr: '' });
  expect(postmaster()).toBe(before);
  const codes = [...dev.output().matchAll(/(http\S+)\/#sign-in=(\S+)/g)];
  expect(codes).toHaveLength(1);
  const [[, url, code]] = codes;
  const signedIn = await fetch(`${url}/api/v1/sign-ins`, { method: 'POST', body: JSON.stringify({ code }) });
  expect(signedIn.status).toBe(200);
}, 60_000);

test("the skill's application runs with a key from the command line", async () => {
  save({ 'app.mjs': example('js'), 'node_modules/.keep': '' });
  symlinkSync(join(BIN, '../..'), join(cwd, 'node_modules/keelson'));
  const env = {
    KEELSON_URL: /Serving (\S+)/.exec(dev.output())![1],
    KEELSON_API_KEY: (await command(['keys', 'create', '--name', 'app'], { cwd })).stdout,
  };
  const { stdout } = await promisify(execFile)(process.execPath, ['app.mjs'], { cwd, env });
  expect(stdout).toMatch(/run\.finished\ncompleted .*42/);
});

test('Ctrl-C stops the server and the database', async () => {
  await dev.end('SIGINT');
  expect(await dev.exited).toBe(0);
  expect(existsSync(join(cwd, '.keelson/postgres/data/postmaster.pid'))).toBe(false);
  expect(readdirSync(join(cwd, '.keelson/servers'))).toEqual([]);
});
