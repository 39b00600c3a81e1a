import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { scratchFolder } from './support/processes.ts';
import { runKeelson, startKeelson } from './support/server.ts';
import { createEmptyDatabase, redisUrl } from './support/services.ts';

async function readiness({ url }) {
  return (await fetch(`${url}/readiness`)).text();
}

test('with nothing configured, data and keys outlast kill -9, and other commands share the database', async () => {
  const folder = scratchFolder();
  const env = { KEELSON_DATA_DIR: folder, KEELSON_ADMIN_KEY: undefined, KEELSON_SECRET_KEY: undefined };
  const first = await startKeelson({ env });
  const created = await fetch(`${first.url}/api/v1/tenants`, {
    method: 'POST',
    headers: {
      authorization: `Bearer ${readFileSync(join(folder, 'keys/admin_key'), 'utf8').trim()}`,
      'content-type': 'application/json',
    },
    body: JSON.stringify({ id: 'acme' }),
  });
  const { apiKey } = await created.json();
  await first.kill();

  const second = await startKeelson({ env });
  expect(await runKeelson({ env, args: ['migrate'] })).toEqual({ code: 0, output: 'The database is up to date.\n' });
  const agents = await fetch(`${second.url}/api/v1/agents`, { headers: { authorization: `Bearer ${apiKey}` } });
  expect(agents.status).toBe(200);
  await second.stop();
  expect(await second.exited).toBe(0);
}, 60_000);

test('--no-migrate refuses a database that is behind, until it is migrated', async () => {
  const services = { databaseUrl: await createEmptyDatabase(), redisUrl: await redisUrl() };
  const args = ['serve', '--no-migrate'];
  await expect(startKeelson({ ...services, args })).rejects.toThrow('Run "keelson migrate" first.');
  expect((await runKeelson({ ...services, args: ['migrate'] })).code).toBe(0);
  const server = await startKeelson({ ...services, args });
  expect(await readiness(server)).toBe('READY');
  await server.stop();
}, 60_000);

test('a fault in config.toml is one line, with no stack', async () => {
  expect(await runKeelson({ config: '[server]\nprot = 1' })).toEqual({
    code: 1,
    output: 'config.toml: server.prot: Unknown key. The nearest known one is server.port.\n',
  });
});
