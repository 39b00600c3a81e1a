import { chmodSync, mkdirSync, readdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { scratchFolder } from '../../test/support/processes.ts';
import { loadConfig } from './config/config.ts';
import { replaceSecretKey, resolveKeys } from './local-keys.ts';

const KEY = 'k'.repeat(32);

function keysIn(folder, env = {}) {
  return resolveKeys(loadConfig({ file: '/dev/null', env: { KEELSON_DATA_DIR: folder, ...env } }).config);
}

test('first starts that race agree on private keys, which later starts keep', async () => {
  const folder = join(scratchFolder(), 'new/data');
  const [first, ...rest] = await Promise.all(Array.from({ length: 8 }, () => keysIn(folder)));
  for (const keys of [...rest, await keysIn(folder)]) expect(keys).toEqual(first);
  expect(first.adminKey).not.toBe(first.secretKey);
  expect(readdirSync(join(folder, 'keys'))).toEqual(['admin_key', 'secret_key']);
  expect(statSync(join(folder, 'keys/secret_key')).mode & 0o777).toBe(0o600);
});

test('a configured key is used, and not written down', async () => {
  const folder = scratchFolder();
  expect((await keysIn(folder, { KEELSON_SECRET_KEY: KEY })).secretKey).toBe(KEY);
  expect(readdirSync(join(folder, 'keys'))).toEqual(['admin_key']);
});

test('an external database needs both keys, and then no data folder', async () => {
  const env = { DATABASE_URL: 'postgres://db/keelson', KEELSON_ADMIN_KEY: KEY };
  await expect(keysIn('/dev/null/data', env)).rejects.toThrow('needs KEELSON_SECRET_KEY (or [auth] secret_key)');
  expect(await keysIn('/dev/null/data', { ...env, KEELSON_SECRET_KEY: KEY })).toEqual({
    adminKey: KEY,
    secretKey: KEY,
    previousSecretKeys: [],
  });
});

test('a damaged key is not replaced, since that would lose every secret', async () => {
  const folder = scratchFolder();
  await keysIn(folder);
  writeFileSync(join(folder, 'keys/secret_key'), '');
  await expect(keysIn(folder)).rejects.toThrow('Restore it from a backup');
});

test('a key folder that others could have filled is refused', async () => {
  const [open, linked] = [scratchFolder(), scratchFolder()];
  mkdirSync(join(open, 'keys'));
  chmodSync(join(open, 'keys'), 0o777);
  symlinkSync(join(open, 'keys'), join(linked, 'keys'));
  for (const folder of [open, linked])
    await expect(keysIn(folder)).rejects.toMatchObject({ code: 'data_dir_unusable' });
});

test('a generated key can be replaced, and is then a previous key; a configured one cannot', async () => {
  const folder = scratchFolder();
  const configOf = (env = {}) => loadConfig({ file: '/dev/null', env: { KEELSON_DATA_DIR: folder, ...env } }).config;
  const before = await keysIn(folder);
  await replaceSecretKey(configOf());
  const after = await keysIn(folder, { KEELSON_PREVIOUS_SECRET_KEYS: `${KEY}, ${KEY}2` });
  expect(after.secretKey).not.toBe(before.secretKey);
  expect(after.previousSecretKeys).toEqual([KEY, `${KEY}2`, before.secretKey]);
  await expect(replaceSecretKey(configOf({ KEELSON_SECRET_KEY: KEY }))).rejects.toThrow('not a generated one');
});
