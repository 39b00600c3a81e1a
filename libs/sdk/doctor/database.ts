import { existsSync } from 'node:fs';
import { access, constants, readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type pg from 'pg';
import { hasCode, messageOf } from '#core';
import type { Config } from '#platform/config/config';
import { shortPathTo } from '#platform/socket-folder';
import { findBinaries, OLDEST_MAJOR, serverAccount } from '#store/embedded/binaries';
import { embeddedUrl } from '#store/embedded/postgres';
import { assertMigrated, withClient } from '#store/migrate';
import { failed, ok, type Verdict, warning } from './finding.ts';

interface Facts {
  version: string;
  encoding: string;
  isReadOnly: boolean;
  mayCreate: boolean;
  isPooled: boolean;
}

export async function* checkDatabase({ database, data_dir: dataDir }: Config): AsyncGenerator<Verdict> {
  const { url, direct_url: directUrl } = database;
  if (url === undefined) return yield* checkEmbedded(dataDir);
  const facts = await withClient(url, factsOf);
  yield* checkServer(url, facts);
  const direct = directUrl === undefined ? facts : await withClient(directUrl, factsOf).catch(messageOf);
  if (typeof direct === 'string') yield failed(`direct_url: ${direct}`);
  else if (direct.isPooled) {
    yield warning(
      `${directUrl ? 'direct_url' : 'url'} leads to a connection pooler. In transaction mode, a pooler drops the notifications that LISTEN waits for.`,
      "Set [database] direct_url to Postgres's own address.",
    );
  } else yield ok(facts.isPooled ? 'Behind a pooler, with direct_url past it.' : 'No pooler is in the way.');
}

async function factsOf(client: pg.Client): Promise<Facts> {
  const { rows } = await client.query<Omit<Facts, 'isPooled'> & { pid: number }>(`
    SELECT split_part(current_setting('server_version'), ' ', 1) AS version, pg_backend_pid() AS pid,
      current_setting('server_encoding') AS encoding, current_setting('transaction_read_only')::boolean AS "isReadOnly",
      coalesce(has_schema_privilege(current_schema(), 'CREATE'), false) AS "mayCreate"`);
  const { pid, ...facts } = rows[0]!;
  // A pooler greets its clients with a process id that it made up.
  return { ...facts, isPooled: pid !== Reflect.get(client, 'processID') };
}

async function* checkServer(url: string, { version, encoding, isReadOnly, mayCreate }: Facts): AsyncGenerator<Verdict> {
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

/** Looks without starting it, or fetching its programs. */
async function* checkEmbedded(dataDir: string): AsyncGenerator<Verdict> {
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
