import { existsSync } from 'node:fs';
import { access, constants, readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type pg from 'pg';
import { hasCode, messageOf } from '#core';
import { Cipher } from '#platform/cipher';
import type { Config } from '#platform/config/config';
import { shortPathTo } from '#platform/socket-folder';
import { findBinaries, OLDEST_MAJOR, serverAccount } from '#store/embedded/binaries';
import { embeddedUrl } from '#store/embedded/postgres';
import { assertCanListen, assertMigrated, withClient } from '#store/postgres/migrate';
import { isPooled } from '#store/postgres/pooler';
import { failed, ok, type Verdict, warning } from './finding.ts';

interface Facts {
  version: string;
  /** Tells one database on one server from all others. */
  identity: string;
  encoding: string;
  isReadOnly: boolean;
  mayCreate: boolean;
  isPooled: boolean;
}

export async function* checkDatabase(config: Config): AsyncGenerator<Verdict, void, void> {
  const { database, redis, auth, data_dir: dataDir } = config;
  const { url, direct_url: directUrl } = database;
  if (url === undefined) return yield* checkEmbedded(dataDir);
  const facts = await withClient(url, factsOf);
  yield* checkServer(url, facts);
  yield* checkSecretKey(url, auth);
  if (directUrl !== undefined) {
    const direct = await withClient(directUrl, factsOf).catch(messageOf);
    if (typeof direct === 'string') return yield failed(`direct_url: ${direct}`);
    if (direct.identity !== facts.identity)
      return yield failed('url and direct_url lead to different databases.', 'Point both at the same one.');
  }
  if (redis.url === undefined) await assertCanListen(directUrl ?? url);
  yield ok(facts.isPooled ? 'It is behind a pooler, and live events have a way past it.' : 'No pooler is in the way.');
}

async function factsOf(client: pg.Client): Promise<Facts> {
  const { rows } = await client.query<Omit<Facts, 'isPooled'>>(`
    SELECT split_part(current_setting('server_version'), ' ', 1) AS version,
      current_database() || extract(epoch FROM pg_postmaster_start_time()) AS identity,
      current_setting('server_encoding') AS encoding, current_setting('transaction_read_only')::boolean AS "isReadOnly",
      coalesce(has_schema_privilege(current_schema(), 'CREATE'), false) AS "mayCreate"`);
  return { ...rows[0]!, isPooled: await isPooled(client) };
}

async function* checkServer(
  url: string,
  { version, encoding, isReadOnly, mayCreate }: Facts,
): AsyncGenerator<Verdict, void, void> {
  yield Number.parseInt(version, 10) >= OLDEST_MAJOR
    ? ok(`Postgres ${version} answers.`)
    : failed(`Postgres ${version} is too old.`, `Upgrade it to ${OLDEST_MAJOR} or newer.`);
  if (encoding !== 'UTF8')
    yield failed(`Its encoding is ${encoding}.`, "Use a database made with: ENCODING 'UTF8' TEMPLATE template0");
  if (isReadOnly) yield failed('It is read-only.', "Use the primary's address, not a replica's.");
  try {
    await assertMigrated(url);
    yield ok('Its format is that of this release.');
  } catch (error) {
    if (!hasCode(error, 'database_behind')) throw error;
    yield mayCreate
      ? warning('Its format is behind this release.', 'The next start migrates it, as does "keelson migrate".')
      : failed(
          'Its format is behind this release, and this role may not create tables.',
          'Run "keelson migrate" as the owner, or: GRANT CREATE ON SCHEMA public TO the role.',
        );
  }
}

async function* checkSecretKey(url: string, auth: Config['auth']): AsyncGenerator<Verdict, void, void> {
  if (auth.secret_key === undefined) return;
  const needed = await withClient(url, async (client) => {
    if ((await client.query("SELECT WHERE to_regclass('settings') IS NOT NULL")).rowCount === 0) return undefined;
    const text = "SELECT value FROM settings WHERE name = 'secret_key_fingerprint'";
    return (await client.query<{ value: string }>(text)).rows[0]?.value.split(' ');
  });
  if (!needed) return;
  const held = new Cipher(auth.secret_key, auth.previous_secret_keys).fingerprints;
  yield needed.every((key) => held.includes(key))
    ? ok('The secret key opens its secrets.')
    : failed(
        'Its secrets are under a secret key that is not configured.',
        'Set KEELSON_SECRET_KEY to that key, or add it to KEELSON_PREVIOUS_SECRET_KEYS.',
      );
}

/** Looks without starting it, or fetching its programs. */
async function* checkEmbedded(dataDir: string): AsyncGenerator<Verdict, void, void> {
  if (process.env.KEELSON_EMBEDDED_POSTGRES === 'off')
    return yield failed('None is configured, and the embedded one is switched off.', 'Set DATABASE_URL.');
  const directory = join(dataDir, 'postgres', 'data');
  let existing = directory;
  while (!existsSync(existing)) existing = dirname(existing);
  await access(existing, constants.W_OK).catch(() => {
    throw new Error(`Cannot write to ${existing}. Set data_dir or KEELSON_DATA_DIR to a folder of your own.`);
  });
  const major = existing === directory ? Number(await readFile(join(directory, 'PG_VERSION'), 'utf8')) : undefined;
  let missing: string | undefined;
  findBinaries(serverAccount(), major, (_spec, advice) => (missing = advice));
  if (missing) yield warning(missing, 'Or have micromamba on PATH, and Keelson uses a copy from conda-forge.');
  if (major === undefined) return yield ok(`Embedded. The first start makes it in ${directory}.`);

  const socket = await shortPathTo(directory);
  try {
    const url = embeddedUrl(socket.path);
    const facts = await withClient(url, factsOf).catch(() => undefined);
    if (facts) yield* checkServer(url, facts);
    else yield ok(`Embedded Postgres ${major} in ${directory}. It is not running, so its format was not checked.`);
  } finally {
    await socket.remove?.();
  }
}
