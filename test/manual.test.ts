import { execFile, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from '@jest/globals';
import { AgentDefinition, parseWith, ToolEntry } from '#core';
import { loadConfig } from '#platform/config/config';
import { parse as parseYaml } from 'yaml';
import { Client, until } from './support/client.ts';
import { anchorsOf, blocksIn, linksOf, pages } from './support/manual.ts';
import { scratchFolder } from './support/processes.ts';
import { startWorld } from './support/world.ts';

const { server, admin, puppets } = await startWorld({ config: '[egress]\nallow = ["127.0.0.1"]' });
const api = new Client(server.url, (await until(() => /kl_[\w-]+/.exec(server.output())))[0]);
const folder = scratchFolder();

test('every link leads to a file, and every anchor to a heading', () => {
  const links = [...pages.keys()].flatMap((page) => linksOf(page).map((link) => ({ page, link })));
  const broken = links.filter(({ page, link }) => {
    if (URL.canParse(link)) return false;
    const [path, anchor] = link.split('#');
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(target) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
  });
  expect(links.length).toBeGreaterThan(100);
  expect(broken).toEqual([]);
});

test.each(blocksIn('json', 'jsonc', 'yaml'))('$place parses, and is valid if it is an agent or a tool', (block) => {
  const value = block.language === 'yaml' ? parseYaml(block.text) : JSON.parse(block.text);
  // The others are replies, and the files of other programs. The types of events have a dot.
  if (!/^\w+$/.test(value.type ?? '') && !value.instruction && !value.tools) return;
  expect(() => ToolEntry.safeParse(value).success || parseWith(AgentDefinition, value)).not.toThrow();
});

test.each(blocksIn('toml'))('$place is valid configuration', ({ text }) => {
  const file = join(folder, 'config.toml');
  writeFileSync(file, text);
  const env = Object.fromEntries([...text.matchAll(/\$\{(\w+)\}/g)].map(([, name]) => [name, 'x'.repeat(32)]));
  expect(() => loadConfig({ file, env })).not.toThrow();
});

// The commands of the README and the tutorial build on each other, and have tests of their own.
const commands = blocksIn('sh').filter(({ place, text }) => /\bcurl /.test(text) && !/README|tutorial/.test(place));
const lacks = (program: string) => spawnSync(program, ['--version']).error !== undefined;
const missing = ['curl', 'jq'].filter(lacks);

/** What the commands take for granted. */
async function setTheScene() {
  mkdirSync(join(folder, 'pdf/references'), { recursive: true });
  const skill = blocksIn('markdown').find(({ text }) => text.includes('name: pdf'))!.text;
  writeFileSync(join(folder, 'pdf/SKILL.md'), skill);
  for (const name of ['pdf/references/forms.md', 'report.pdf', 'returns.md'])
    writeFileSync(join(folder, name), 'Text.');
  await admin.ok('POST', '/tenants', { id: 'acme' });
  await api.ok('POST', '/sessions', { appName: 'assistant', userId: 'ann', sessionId: 's1' });
  const tool = { type: 'builtin', name: 'calculator', needsApproval: true };
  await api.agent({ type: 'tool', tool, args: { expression: '1 + 1' } }, 'careful');
  const { invocationId, pauses } = await api.run('paused', 'go', { appName: 'careful', userId: 'ann' });
  return { RUN_ID: invocationId, PAUSE_ID: pauses[0].id };
}
const scene = await setTheScene();

for (const { place, text } of commands) {
  const check = missing.some((program) => text.includes(`${program} `)) ? test.skip : test;
  check(`the commands of ${place} succeed`, async () => {
    const env = {
      PATH: process.env.PATH,
      KEELSON_URL: server.url,
      KEELSON_ADMIN_KEY: server.adminKey,
      KEELSON_API_KEY: api.key,
      ANTHROPIC_API_KEY: 'never-sent',
      KEY_ID: (await api.ok('POST', '/keys', { name: 'spare' })).id,
      ...scene,
    };
    // Nothing leaves this machine: curl reaches only the server, and the server is told only of the puppets.
    const curl = `curl() { command curl -qsS --fail --connect-to ::${new URL(server.url).host} "$@"; }`;
    const script = `${curl}\n${text.replaceAll(/https:\/\/[\w.]*example\.com/g, `http://${puppets.host}`)}`;
    const { stdout } = await promisify(execFile)('bash', ['--norc', '-euo', 'pipefail', '-c', script], {
      cwd: folder,
      env,
    });
    expect(stdout).not.toMatch(/"error":|"errorCode":|FAILED/);
    await api.ok('PATCH', '/settings', { userBudget: null, runBudget: null, oidc: null });
  });
}
