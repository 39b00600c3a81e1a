import { createRequire } from 'node:module';
import pg from 'pg';
import { connectionOptions } from '../database.ts';

/**
 * BullMQ keeps its own tables, in the schema `bullmq`, and brings its own migrations. The schema's comment names the
 * release that last ran them, so that other starts need not load the package.
 */
export async function migrateQueue(url: string): Promise<void> {
  const { version } = createRequire(import.meta.url)('bullmq/package.json') as { version: string };
  const client = new pg.Client(connectionOptions(url)).on('error', () => {});
  await client.connect();
  try {
    const marked = await client.query("SELECT WHERE obj_description(to_regnamespace('bullmq'), 'pg_namespace') = $1", [
      version,
    ]);
    if (marked.rowCount === 1) return;
    await (await import('bullmq')).runMigrations(client);
    // Two comments at once on one schema conflict.
    await client.query(
      `SELECT pg_advisory_xact_lock(hashtext('bullmq comment')); COMMENT ON SCHEMA bullmq IS ${pg.escapeLiteral(version)}`,
    );
  } finally {
    await client.end();
  }
}
