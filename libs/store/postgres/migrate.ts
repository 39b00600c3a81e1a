import { hash, randomUUID } from 'node:crypto';
import { glob, readFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import pg from 'pg';
import { KeelsonError, messageOf } from '#core';
import { PACKAGE_ROOT } from '#platform/package-root';
import { OLDEST_MAJOR } from '../embedded/binaries.ts';
import { assertDelivers, isPooled } from './pooler.ts';

const MIGRATIONS = join(PACKAGE_ROOT, 'prisma/migrations');
const CONNECT_TIMEOUT_MS = 10_000;

/** The lock and the table are those of `prisma migrate deploy`, so either tool can follow the other. */
const LOCK = 'SELECT pg_advisory_xact_lock(72707369)';
const CREATE_HISTORY = `
  CREATE TABLE IF NOT EXISTS _prisma_migrations (
    id varchar(36) PRIMARY KEY,
    checksum varchar(64) NOT NULL,
    finished_at timestamptz,
    migration_name varchar(255) NOT NULL,
    logs text,
    rolled_back_at timestamptz,
    started_at timestamptz NOT NULL DEFAULT now(),
    applied_steps_count integer NOT NULL DEFAULT 0
  )`;
const RECORD = `
  INSERT INTO _prisma_migrations (id, checksum, migration_name, finished_at, applied_steps_count)
  VALUES ($1, $2, $3, clock_timestamp(), 1)`;

/** Applies what is missing, and returns the names. Any number of processes may call it at once. */
export function migrate(url: string, folder = MIGRATIONS): Promise<string[]> {
  return withClient(url, async (client) => {
    const applied: string[] = [];
    for (const name of await pendingMigrations(client, folder)) {
      if (await apply(client, folder, name)) applied.push(name);
    }
    return applied;
  });
}

export async function assertMigrated(url: string, folder = MIGRATIONS): Promise<void> {
  const pending = await withClient(url, (client) => pendingMigrations(client, folder));
  if (pending.length > 0) {
    throw new KeelsonError(
      'database_behind',
      `The database lacks these migrations: ${pending.join(', ')}. Run "keelson migrate" first.`,
    );
  }
}

/** For the connections that carry the bus and the queue. */
export function assertCanListen(url: string): Promise<void> {
  return withClient(url, async (listener) => {
    if (await isPooled(listener)) await withClient(url, (sender) => assertDelivers(listener, sender));
  });
}

/** False if another process got there first. The lock ends with the transaction, so it also holds behind a pooler. */
async function apply(client: pg.Client, folder: string, name: string): Promise<boolean> {
  const sql = await sqlOf(folder, name);
  try {
    await client.query(`BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = 0; ${LOCK}`);
    await client.query(CREATE_HISTORY);
    const isMissing = !(await appliedMigrations(client)).has(name);
    if (isMissing) {
      await client.query(sql);
      await client.query(RECORD, [randomUUID(), hash('sha256', sql), name]);
    }
    await client.query('COMMIT');
    return isMissing;
  } catch (cause) {
    throw new KeelsonError('migration_failed', `Migration ${name} failed and was rolled back: ${messageOf(cause)}`, {
      cause,
    });
  }
}

async function pendingMigrations(client: pg.Client, folder: string): Promise<string[]> {
  await assertSuitable(client);
  const files = await Array.fromAsync(glob('*/migration.sql', { cwd: folder }));
  const known = files.map((file) => basename(dirname(file))).toSorted();
  const applied = await appliedMigrations(client);
  const unknown = [...applied.keys()].filter((name) => !known.includes(name));
  if (unknown.length > 0) {
    throw new KeelsonError(
      'database_ahead',
      `The database has migrations that this release does not know: ${unknown.join(', ')}. Upgrade Keelson, or give it a database of its own.`,
    );
  }
  for (const [name, checksum] of applied) {
    if (checksum === hash('sha256', await sqlOf(folder, name))) continue;
    throw new KeelsonError(
      'database_differs',
      `The database has another migration ${name} than this release. Use the release that made it, or give this one a database of its own.`,
    );
  }
  return known.filter((name) => !applied.has(name));
}

/** A checkout with CRLF must give the same functions and checksums as any other. */
async function sqlOf(folder: string, name: string): Promise<string> {
  return (await readFile(join(folder, name, 'migration.sql'), 'utf8')).replaceAll('\r\n', '\n');
}

async function assertSuitable(client: pg.Client): Promise<void> {
  const { rows } = await client.query<{ major: number; encoding: string }>(
    "SELECT current_setting('server_version_num')::integer / 10000 AS major, getdatabaseencoding() AS encoding",
  );
  const { major, encoding } = rows[0]!;
  if (major >= OLDEST_MAJOR && encoding === 'UTF8') return;
  throw new KeelsonError(
    'database_unsuitable',
    `Keelson needs a UTF8 database on Postgres ${OLDEST_MAJOR} or newer, and this is ${encoding} on Postgres ${major}.`,
  );
}

/** Each with its checksum. */
async function appliedMigrations(client: pg.Client): Promise<Map<string, string>> {
  const history = await client.query("SELECT WHERE to_regclass('_prisma_migrations') IS NOT NULL");
  if (history.rowCount === 0) return new Map();
  const { rows } = await client.query<{ name: string; checksum: string }>(
    'SELECT migration_name AS name, checksum FROM _prisma_migrations WHERE finished_at IS NOT NULL AND rolled_back_at IS NULL',
  );
  return new Map(rows.map((row) => [row.name, row.checksum]));
}

export async function withClient<T>(url: string, use: (client: pg.Client) => Promise<T>): Promise<T> {
  const client = await connect(url);
  try {
    return await use(client);
  } finally {
    await client.end();
  }
}

async function connect(url: string): Promise<pg.Client> {
  try {
    const client = new pg.Client({ connectionString: url, connectionTimeoutMillis: CONNECT_TIMEOUT_MS });
    // A broken connection also fails the query in flight, which is where it is reported.
    client.on('error', () => {});
    await client.connect();
    return client;
  } catch (error) {
    // A name with several addresses fails once for each. The error is no cause, since that of a bad URL holds the URL.
    const reasons: unknown[] = error instanceof AggregateError ? error.errors : [error];
    throw new KeelsonError(
      'database_unavailable',
      `Cannot connect to Postgres: ${reasons.map(messageOf).join('; ')}. Check DATABASE_URL or [database] url, and that the server is running.`,
    );
  }
}
