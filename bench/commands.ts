import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { BIN, cleanEnvironment } from '../test/support/command-line.ts';
import { scratchFolder } from '../test/support/processes.ts';
import { type Row, spread } from './figures.ts';
import { AGENT, inLanes } from './load.ts';
import { options } from './options.ts';
import { openRig } from './rig.ts';

/** From the start of a process to its end. The first start, which fills the caches, is left out. */
export async function* commands(): AsyncGenerator<Row> {
  await using rig = await openRig();
  const { api } = rig;
  const cwd = scratchFolder();
  const env = { ...cleanEnvironment(cwd), KEELSON_URL: api.url, KEELSON_API_KEY: api.key };
  async function timed(command: string, args: string[], expected: RegExp): Promise<Row> {
    const ms: number[] = [];
    while (ms.length <= options.rounds) {
      const began = performance.now();
      assert.match((await promisify(execFile)(process.execPath, args, { cwd, env })).stdout, expected);
      ms.push(performance.now() - began);
    }
    return { command, ms: spread(ms.slice(1)) };
  }

  const importing = (name: string) => [
    '-e',
    `import('${import.meta.resolve(name)}').then(() => console.log('loaded'))`,
  ];
  yield await timed('node, doing nothing', ['-p', '1'], /1/);
  yield await timed("import 'keelson'", importing('keelson'), /loaded/);
  yield await timed("import 'keelson/client'", importing('keelson/client'), /loaded/);
  yield await timed('keelson --version', [BIN, '--version'], /\d+\.\d+/);
  yield await timed('keelson --help', [BIN, '--help'], /serve/);
  const appName = await api.agent(AGENT);
  for (const size of [100, 1000]) {
    await inLanes(size, (index) =>
      api.ok('POST', '/sessions', { appName, userId: 'user', sessionId: `session${index}` }),
    );
    const args = [BIN, 'sessions', 'list', '--limit', String(size)];
    yield await timed(`keelson sessions list, of ${size}`, args, new RegExp(`(?:^.*session\\d.*\\n){${size}}`, 'm'));
  }
}
