import { createHash, randomUUID } from 'node:crypto';
import { glob, readFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import pg from 'pg';
import { KeelsonError, messageOf } from '#core';
import { PACKAGE_ROOT } from '#platform/package-root';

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

/** False if another process got there first. The lock ends with the transaction, so it also holds behind a pooler. */
async function apply(client: pg.Client, folder: string, name: string): Promise<boolean> {
  const sql = await readFile(join(folder, name, 'migration.sql'), 'utf8');
  try {
    await client.query(`BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = 0; ${LOCK}`);
    await client.query(CREATE_HISTORY);
    const isMissing = !(await appliedMigrations(client)).includes(name);
    if (isMissing) {
      await client.query(sql);
      await client.query(RECORD, [randomUUID(), createHash('sha256').update(sql).digest('hex'), name]);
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
  const files = await Array.fromAsync(glob('*/migration.sql', { cwd: folder }));
  const known = files.map((file) => basename(dirname(file))).toSorted();
  const applied = await appliedMigrations(client);
  const unknown = applied.filter((name) => !known.includes(name));
  if (unknown.length > 0) {
    throw new KeelsonError(
      'database_ahead',
      `The database has migrations that this release does not know: ${unknown.join(', ')}. Upgrade Keelson, or give it a database of its own.`,
    );
  }
  return known.filter((name) => !applied.includes(name));
}

async function appliedMigrations(client: pg.Client): Promise<string[]> {
  const history = await client.query("SELECT WHERE to_regclass('_prisma_migrations') IS NOT NULL");
  if (history.rowCount === 0) return [];
  const { rows } = await client.query<{ name: string }>(
    'SELECT migration_name AS name FROM _prisma_migrations WHERE finished_at IS NOT NULL AND rolled_back_at IS NULL',
  );
  return rows.map((row) => row.name);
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
