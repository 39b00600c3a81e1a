import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test } from '@jest/globals';
import { scratchFolder } from '../../../test/support/processes.ts';
import { eventually, runScript } from '../../../test/support/scripts.ts';
import { query } from '../../../test/support/services.ts';
import { startEmbeddedPostgres } from './postgres.ts';

const started = [];
afterEach(() => Promise.all(started.splice(0).map((server) => server.stop())));

async function start(folder) {
  const server = await startEmbeddedPostgres(folder);
  started.push(server);
  return server;
}

function startElsewhere(folder, env = {}) {
  return runScript(
    `import { startEmbeddedPostgres } from '#store/embedded/postgres';
     console.log((await startEmbeddedPostgres(process.env.FOLDER)).url);`,
    { FOLDER: folder, ...env },
  );
}

const pidFile = (folder) => join(folder, 'postgres/data/postmaster.pid');
const serverPid = (folder) => Number.parseInt(readFileSync(pidFile(folder), 'utf8'), 10);

test('data outlasts a restart, in a long and odd path, with no TCP port open', async () => {
  const folder = join(scratchFolder(), `it's 100% "é", ${'long '.repeat(30)}`);
  const first = await start(folder);
  await query(first.url, 'CREATE TABLE kept AS SELECT 42 AS answer');
  expect(await query(first.url, 'SHOW listen_addresses')).toEqual([{ listen_addresses: '' }]);
  await first.stop();
  expect(existsSync(pidFile(folder))).toBe(false);
  expect(await query((await start(folder)).url, 'TABLE kept')).toEqual([{ answer: 42 }]);
});

test('first starts that race share one server, which one that joined later does not stop', async () => {
  const folder = scratchFolder();
  const [a, b] = await Promise.all([start(folder), start(folder)]);
  await query(a.url, 'CREATE TABLE shared ()');
  const pid = serverPid(folder);
  await (await start(folder)).stop();
  expect(await query(b.url, 'TABLE shared')).toEqual([]);
  expect(serverPid(folder)).toBe(pid);
});

test('kill -9 leaves no server behind', async () => {
  const folder = scratchFolder();
  const owner = startElsewhere(folder);
  await owner.waitFor((line) => line.startsWith('postgresql:'));
  expect(existsSync(pidFile(folder))).toBe(true);
  await owner.end('SIGKILL');
  await eventually(() => expect(existsSync(pidFile(folder))).toBe(false));
});

test('the server comes back for those who need it, after its owner stops and after a crash', async () => {
  const folder = scratchFolder();
  const owner = await start(folder);
  const { url } = await start(folder);
  await query(url, 'CREATE TABLE kept AS SELECT 42 AS answer');
  await owner.stop();
  expect(await eventually(() => query(url, 'TABLE kept'))).toEqual([{ answer: 42 }]);

  const crashed = serverPid(folder);
  process.kill(crashed, 'SIGKILL');
  await eventually(() => expect(serverPid(folder)).not.toBe(crashed));
  expect(await eventually(() => query(url, 'TABLE kept'))).toEqual([{ answer: 42 }]);
});

test('data that cannot be opened is left alone, and the error says why', async () => {
  const folder = scratchFolder();
  await (await start(folder)).stop();
  writeFileSync(join(folder, 'postgres/data/postgresql.conf'), 'no_such_setting = 1');
  await expect(start(folder)).rejects.toThrow('no_such_setting');

  writeFileSync(join(folder, 'postgres/data/PG_VERSION'), '99\n');
  const script = startElsewhere(folder, { PATH: '' });
  expect(await script.exited).toBe(1);
  expect(script.output()).toMatch(/written by Postgres 99, which is not installed. Install it with ".*99/);
});

test('the image can forbid it', async () => {
  const script = startElsewhere(scratchFolder(), { KEELSON_EMBEDDED_POSTGRES: 'off' });
  expect(await script.exited).toBe(1);
  expect(script.output()).toContain('Set DATABASE_URL.');
});
