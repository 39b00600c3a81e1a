import { randomBytes, randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { link, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { KeelsonError } from '#core';
import type { Config } from './config/config.ts';
import { MIN_KEY_LENGTH } from './config/forms.ts';
import { privateFolder } from './data-dir.ts';

export interface Keys {
  adminKey: string;
  secretKey: string;
  previousSecretKeys: string[];
}

/** Begins the file name of a generated secret key that was replaced. */
const PREVIOUS = 'previous_secret_key';

/**
 * Processes that share an external database must share their keys, so only the embedded one gets generated keys. They
 * are kept in `data_dir/keys`.
 */
export async function resolveKeys(config: Config): Promise<Keys> {
  const missing = (['admin_key', 'secret_key'] as const).filter((name) => config.auth[name] === undefined);
  if (config.database.url !== undefined && missing.length > 0) {
    const variables = missing.map((name) => `KEELSON_${name.toUpperCase()}`).join(' and ');
    throw new KeelsonError(
      'missing_key',
      `An external database needs ${variables} (or [auth] ${missing.join(' and ')}), the same in every process. Make a key with: openssl rand -hex 32`,
    );
  }
  const adminKey = config.auth.admin_key ?? (await localKey(config.data_dir, 'admin_key'));
  const secretKey = config.auth.secret_key ?? (await localKey(config.data_dir, 'secret_key'));
  const generated = await Promise.all((await previousKeyFiles(config)).map(readKey));
  return { adminKey, secretKey, previousSecretKeys: [...(config.auth.previous_secret_keys ?? []), ...generated] };
}

/** Generates a secret key, and keeps the one before it as a previous key. A crash at any point loses neither. */
export async function replaceSecretKey({ auth, database, data_dir: dataDir }: Config): Promise<void> {
  if (auth.secret_key !== undefined || database.url !== undefined) {
    throw new KeelsonError(
      'invalid_config',
      'This secret key is not a generated one. Move it to KEELSON_PREVIOUS_SECRET_KEYS, and set KEELSON_SECRET_KEY to a new one from: openssl rand -hex 32',
    );
  }
  const folder = await privateFolder(dataDir, 'keys');
  await createOnce(join(folder, `${PREVIOUS}.${Date.now()}`), `${await localKey(dataDir, 'secret_key')}\n`);
  const draft = join(folder, `secret_key.${randomUUID()}`);
  await createOnce(draft, newKey());
  await rename(draft, join(folder, 'secret_key'));
}

/** The generated secret keys that were replaced. */
export async function previousKeyFiles({ auth, data_dir: dataDir }: Config): Promise<string[]> {
  if (auth.secret_key !== undefined) return [];
  const folder = await privateFolder(dataDir, 'keys');
  const names = (await readdir(folder)).filter((name) => new RegExp(`^${PREVIOUS}\\.\\d+$`).test(name));
  return names.map((name) => join(folder, name));
}

async function localKey(dataDir: string, name: 'admin_key' | 'secret_key'): Promise<string> {
  const file = join(await privateFolder(dataDir, 'keys'), name);
  if (!existsSync(file)) await createOnce(file, newKey());
  return readKey(file);
}

function newKey(): string {
  return `${randomBytes(32).toString('hex')}\n`;
}

async function readKey(file: string): Promise<string> {
  const key = (await readFile(file, 'utf8')).trim();
  if (key.length < MIN_KEY_LENGTH) {
    throw new KeelsonError('missing_key', `${file} does not hold a whole key. Restore it from a backup.`);
  }
  return key;
}

/** A link appears whole and never replaces a file, so processes that race all read the winner's text. */
async function createOnce(file: string, text: string): Promise<void> {
  const draft = `${file}.${randomUUID()}`;
  await writeFile(draft, text, { mode: 0o600, flush: true });
  try {
    await link(draft, file);
  } catch (error) {
    if (!existsSync(file)) throw error;
  } finally {
    await rm(draft);
  }
}
