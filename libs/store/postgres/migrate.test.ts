import { createHash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { scratchFolder } from '../../../test/support/processes.ts';
import { createDatabase, createEmptyDatabase, query, startPostgres } from '../../../test/support/services.ts';
import { assertMigrated, migrate } from './migrate.ts';

const TABLE = 'CREATE TABLE notes (id int);';
const FUNCTION = `CREATE FUNCTION twice(n int) RETURNS int LANGUAGE plpgsql AS $$ BEGIN n := n * 2; RETURN n; END $$;
  INSERT INTO notes VALUES (twice(21));`;

function release(migrations) {
  const folder = scratchFolder();
  writeFileSync(join(folder, 'migration_lock.toml'), 'provider = "postgresql"');
  for (const [name, sql] of Object.entries(migrations)) {
    mkdirSync(join(folder, name));
    writeFileSync(join(folder, name, 'migration.sql'), sql);
  }
  return folder;
}

test("the package's own migrations are found, and applied once", async () => {
  const url = await createDatabase();
  await assertMigrated(url);
  expect(await migrate(url)).toEqual([]);
});

test('processes that start together apply each migration once, in order', async () => {
  const url = await createEmptyDatabase();
  const folder = release({ '0002_b': FUNCTION, '0001_a': TABLE });
  const applied = await Promise.all(Array.from({ length: 6 }, () => migrate(url, folder)));
  expect(applied.flat().toSorted()).toEqual(['0001_a', '0002_b']);
  expect(await query(url, 'SELECT id FROM notes')).toEqual([{ id: 42 }]);
  expect(await query(url, "SELECT checksum FROM _prisma_migrations WHERE migration_name = '0001_a'")).toEqual([
    { checksum: createHash('sha256').update(TABLE).digest('hex') },
  ]);
});

test('a failed migration leaves nothing behind, and can be tried again', async () => {
  const url = await createEmptyDatabase();
  await expect(migrate(url, release({ '0001_a': TABLE, '0002_b': `${FUNCTION} SELECT 1/0;` }))).rejects.toMatchObject({
    code: 'migration_failed',
    message: expect.stringMatching(/0002_b.*division by zero/),
  });
  expect(await query(url, 'SELECT id FROM notes')).toEqual([]);
  expect(await migrate(url, release({ '0001_a': TABLE, '0002_b': FUNCTION }))).toEqual(['0002_b']);
});

test('a database that is behind or ahead of the release is refused, by name', async () => {
  const url = await createEmptyDatabase();
  const [older, newer] = [release({ '0001_a': TABLE }), release({ '0001_a': TABLE, '0002_b': FUNCTION })];
  await expect(assertMigrated(url, older)).rejects.toMatchObject({ code: 'database_behind' });
  await migrate(url, older);
  await expect(assertMigrated(url, newer)).rejects.toThrow('0002_b. Run "keelson migrate"');
  await migrate(url, newer);
  for (const check of [migrate, assertMigrated]) {
    await expect(check(url, older)).rejects.toMatchObject({
      code: 'database_ahead',
      message: expect.stringContaining('0002_b'),
    });
  }
});

test('a migration of the same name with other contents is refused, but not for its line endings', async () => {
  const url = await createEmptyDatabase();
  await migrate(url, release({ '0001_a': TABLE, '0002_b': FUNCTION }));
  await assertMigrated(url, release({ '0001_a': TABLE, '0002_b': FUNCTION.replaceAll('\n', '\r\n') }));
  await expect(
    migrate(url, release({ '0001_a': TABLE.replace('int', 'text'), '0002_b': FUNCTION })),
  ).rejects.toMatchObject({
    code: 'database_differs',
    message: expect.stringContaining('0001_a'),
  });
});

test('a database that cannot hold all text is refused', async () => {
  const url = await createEmptyDatabase();
  await query(url, "CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0");
  await expect(migrate(new URL('latin', url).href)).rejects.toThrow(/needs a UTF8 database.*LATIN1/);
});

test('a server that is down is named, and the password is not', async () => {
  const server = await startPostgres();
  await server.stop();
  const error = await migrate(server.url.replace('@', ':hunter2@')).catch((thrown) => thrown);
  expect(error).toMatchObject({ code: 'database_unavailable', message: expect.stringContaining(`${server.port}`) });
  expect(error.message).not.toContain('hunter2');
});
