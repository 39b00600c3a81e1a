import type { Batches } from './batches.ts';
import { bury, type Holders, IS_LIVE, keysOf, SESSIONS_AT_ONCE } from './remains.ts';
import { userOwnersIn } from './user-owners.ts';

/** Sessions go by burial, which leaves their remains to be cleared, and an erasure's record goes last. */
const NOT_PURGED = new Set(['sessions', 'session_remains', 'erasures']);

/** The rows of a user who is being erased or, without one, of a tenant. */
export class SubjectRows {
  constructor(
    private readonly batches: Batches,
    private readonly userId: string | undefined,
  ) {}

  /** Before all else, so that no run goes on while a long history is removed. */
  async buryLiveSessions(): Promise<Holders> {
    return (await this.bury(IS_LIVE, 'ALL')) ?? { tokens: [], tasks: [] };
  }

  /** One batch. Nothing, when none is left. */
  burySessions(): Promise<Holders | undefined> {
    return this.bury('true', SESSIONS_AT_ONCE);
  }

  /** Apart from their sessions, which may have more of them than one transaction should delete. */
  purgeMemories(): Promise<void> {
    return this.purge('memories');
  }

  /** Some of those that still have artifacts. */
  async artifactOwners(): Promise<string[]> {
    const [condition, ...values] = this.userId ? [`owner = ANY (${userOwnersIn('artifacts')})`, this.userId] : ['true'];
    const rows = await this.batches.query<{ owner: string }>(
      `SELECT DISTINCT owner FROM artifacts WHERE tenant = $1 AND ${condition} ORDER BY owner LIMIT ${SESSIONS_AT_ONCE}`,
      ...values,
    );
    return rows.map(({ owner }) => owner);
  }

  /** The bytes of uploads that were cut short are otherwise kept for an hour. */
  async giveUpUploads(): Promise<void> {
    await this.batches.query('UPDATE loose_blobs SET due_at = now() WHERE tenant = $1');
  }

  /** Under whose name the secrets of this name are kept. */
  async ownersOfSecret(name: string): Promise<string[]> {
    const text = 'SELECT user_id AS owner FROM secrets WHERE tenant = $1 AND name = $2';
    return (await this.batches.query<{ owner: string }>(text, name)).map(({ owner }) => owner);
  }

  /** Whether a disk that ignores letter case would give another tenant the same folder. */
  async hasNamesake(): Promise<boolean> {
    return (await this.batches.query('SELECT FROM tenants WHERE lower(id) = lower($1) AND id <> $1')).length > 0;
  }

  /** Every table that has the subject's column, whichever feature it belongs to. */
  async purgeAll(): Promise<void> {
    const { batches, userId } = this;
    if (userId) await batches.purge('state', `owner = ANY (${userOwnersIn('state')})`, userId);
    for (const table of await batches.tablesWith(userId ? 'user_id' : 'tenant'))
      if (!NOT_PURGED.has(table)) await this.purge(table);
  }

  private purge(table: string): Promise<void> {
    return this.userId ? this.batches.purge(table, 'user_id = $2', this.userId) : this.batches.purge(table);
  }

  private bury(condition: string, limit: number | 'ALL'): Promise<Holders | undefined> {
    const { tenant } = this.batches;
    return this.batches.transaction(async (tx) => {
      const sessions = await tx.query<{ key: string }>(
        `SELECT key FROM sessions s LEFT JOIN session_heads h ON h.tenant = s.tenant AND h.session_key = s.key
         WHERE s.tenant = $1 AND ($2::text IS NULL OR user_id = $2) AND ${condition} LIMIT ${limit}`,
        [tenant, this.userId],
      );
      return sessions.length === 0 ? undefined : bury(tx, tenant, keysOf(sessions));
    });
  }
}
