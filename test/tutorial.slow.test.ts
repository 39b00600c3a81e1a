import { afterAll, expect, test } from '@jest/globals';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { blocksOf, Terminal } from './support/manual-page.ts';
import { scratchFolder, type Watched } from './support/processes.ts';
import { freePort } from './support/services.ts';

const PAGE = readFileSync('docs/tutorial.md', 'utf8');
const FILES = readdirSync('examples/support');
const STAYS = /^(keelson serve|node shop\.mjs)$/m;
const WAITS_FOR_A_PERSON = 6;

const servers: Watched[] = [];
afterAll(() => Promise.all(servers.map((server) => server.end('SIGKILL'))));

test("the tutorial's excerpts are in its files", () => {
  const unindented = (code: string) => code.replace(/^ +/gm, '');
  const files = FILES.map((name) => unindented(readFileSync(join('examples/support', name), 'utf8'))).join('');
  const excerpts = blocksOf(PAGE).filter(({ language }) => !['sh', 'text'].includes(language));
  expect(excerpts).not.toHaveLength(0);
  for (const { code } of excerpts) expect(files).toContain(unindented(code));
});

test("the tutorial's commands print what it says", async () => {
  const ports = { 8080: await freePort(), 3000: await freePort() };
  const onFreePorts = (text: string) => text.replace(/\b(8080|3000)\b/g, (port) => ports[port]);
  const terminal = new Terminal(scratchFolder());
  const blocks = blocksOf(onFreePorts(PAGE));
  let runId = '';

  async function serve(code: string, ready: string) {
    const { index, 0: command } = STAYS.exec(code)!;
    if (index > 0) {
      expect(await terminal.run(code.slice(0, index))).toMatchObject({ status: 0 });
      for (const path of FILES.map((name) => join(terminal.cwd, name)))
        writeFileSync(path, onFreePorts(readFileSync(path, 'utf8')));
    }
    servers.push(terminal.start(command));
    await servers.at(-1)!.waitFor((line) => line.includes(ready));
  }

  for (const [i, { language, code }] of blocks.entries()) {
    if (language !== 'sh') continue;
    expect(blocks[i + 1].language).toBe('text');
    const shown = blocks[i + 1].code.trim();
    if (STAYS.test(code)) {
      await serve(code, shown);
      continue;
    }
    const { status, output } = await terminal.run(code.replace('RUN_ID', runId));
    runId = /runs approve ([\w-]+)/.exec(output)?.[1] ?? runId;
    for (const line of shown.replace('RUN_ID', runId).split('\n')) expect(output).toContain(line);
    expect({ code, status }).toEqual({ code, status: shown.includes('The run waits') ? WAITS_FOR_A_PERSON : 0 });
  }

  const page = await fetch(/<(http:[^>]+customer=ann)>/.exec(onFreePorts(PAGE))![1]);
  expect(await page.text()).toContain('<title>Support</title>');
  const preflight = await fetch(`http://127.0.0.1:${ports[8080]}/api/v1/sessions`, {
    method: 'OPTIONS',
    headers: { Origin: new URL(page.url).origin, 'Access-Control-Request-Method': 'POST' },
  });
  expect(preflight.headers.get('access-control-allow-origin')).toBe(new URL(page.url).origin);
}, 180_000);
