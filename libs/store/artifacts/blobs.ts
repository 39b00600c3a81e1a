import { randomUUID } from 'node:crypto';
import { KeelsonError } from '#core';
import type { Database, Queryable } from '../database.ts';
import {
  type ArtifactConfig,
  type Backend,
  type ByteRange,
  directoryBackend,
  postgresBackend,
  s3Backend,
} from './backends.ts';

const COLLECTED_AT_ONCE = 16;

/**
 * The bytes of one tenant's artifacts. They cannot change in the same transaction as the rows that name them, so a row
 * in `loose_blobs` covers the time between, and a crash leaves nothing behind for good.
 */
export class Blobs {
  constructor(
    private readonly db: Database,
    private readonly tenant: string,
    private readonly config: ArtifactConfig,
  ) {}

  /** Stores the bytes, then runs `record` in a transaction that is to write the row that names them. */
  async put<Result>(data: Uint8Array, record: (tx: Queryable, blob: string) => Promise<Result>): Promise<Result> {
    const { db, tenant, config } = this;
    const blob = `${config.s3 ? 's3' : config.directory ? 'directory' : 'postgres'}/${randomUUID()}`;
    await db.query(`INSERT INTO loose_blobs (tenant, blob, due_at) VALUES ($1, $2, now() + '1 hour')`, [tenant, blob]);
    const [backend, id] = this.locate(blob);
    await backend.put(id, data);
    try {
      return await db.transaction(async (tx) => {
        await tx.query('DELETE FROM loose_blobs WHERE tenant = $1 AND blob = $2', [tenant, blob]);
        return record(tx, blob);
      });
    } catch (error) {
      // After a lost connection the row may have been committed after all.
      if (error instanceof KeelsonError && error.code !== 'unavailable') await backend.delete(id);
      throw error;
    }
  }

  async get(blob: string, range?: ByteRange): Promise<Uint8Array | undefined> {
    const [backend, id] = this.locate(blob);
    return backend.get(id, range);
  }

  /** Removes the loose bytes that are due and that no artifact has. */
  async collect(): Promise<void> {
    const { db, tenant } = this;
    for (;;) {
      const due = await db.query<{ id: string; blob: string; used: boolean }>(
        `SELECT id, blob, EXISTS (SELECT FROM artifacts WHERE tenant = $1 AND blob = loose.blob) AS used
         FROM loose_blobs loose WHERE tenant = $1 AND due_at <= now() ORDER BY id DESC LIMIT $2`,
        [tenant, COLLECTED_AT_ONCE],
      );
      if (due.length === 0) return;
      const unused = due.filter(({ used }) => !used).map(({ blob }) => this.locate(blob));
      await Promise.all(unused.map(([backend, id]) => backend.delete(id)));
      await db.query('DELETE FROM loose_blobs WHERE tenant = $1 AND id = ANY($2)', [tenant, due.map(({ id }) => id)]);
    }
  }

  /** A blob names its backend, so what is in Postgres stays readable after the operator configures another. */
  private locate(blob: string): [Backend, string] {
    const { db, tenant, config } = this;
    const [kind, id = ''] = blob.split('/');
    if (kind === 'postgres') return [postgresBackend(db, tenant), id];
    if (kind === 'directory' && config.directory) return [directoryBackend(config.directory, tenant), id];
    if (kind === 's3' && config.s3) return [s3Backend(config.s3, tenant), id];
    throw new KeelsonError('unavailable', `This artifact is kept in artifacts.${kind}, which is no longer configured.`);
  }
}
