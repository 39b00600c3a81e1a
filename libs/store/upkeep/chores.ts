import { KeelsonError, unixTime } from '#core';
import { digestOf } from '../identity/credential-directory.ts';
import type { Database, Queryable } from '../database.ts';
import { DUE_RETENTION } from './retention.ts';

/** A user or, without one, the whole tenant. */
export interface Subject {
  tenant: string;
  userId?: string;
}

/** An erasure under a lease. */
export type Erasure = Subject & { token: string };

const SUBJECT = "tenant = $1 AND user_id = coalesce($2, '')";

/** A tenant's row stays to the end, so that nobody can take its id while anything of it is left. */
const RECORD = `
  WITH shut AS (UPDATE tenants SET suspended = true, settings = '{}' WHERE id = $1 AND $2::text IS NULL),
  no_keys AS (DELETE FROM api_keys WHERE tenant = $1 AND $2::text IS NULL),
  asked AS (SELECT id FROM tenants WHERE id = $1 FOR KEY SHARE),
  no_tokens AS (
    INSERT INTO erased_users SELECT id, ${digestOf('$2')}, $3 FROM asked WHERE $2 IS NOT NULL
    ON CONFLICT (tenant, digest) DO UPDATE SET erased_at = $3),
  recorded AS (INSERT INTO erasures (tenant, user_id) SELECT id, coalesce($2, '') FROM asked ON CONFLICT DO NOTHING)
  SELECT FROM asked`;

const CLAIM = `
  UPDATE erasures SET token = gen_random_uuid(), due_at = now() + $1 * interval '1 s'
  WHERE ctid = (SELECT ctid FROM erasures WHERE due_at <= now() ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED)
  RETURNING tenant, nullif(user_id, '') AS "userId", token`;

const UNTIDY = `
  ${DUE_RETENTION}
  UNION SELECT tenant FROM (SELECT DISTINCT tenant FROM session_remains) left_over
  WHERE NOT EXISTS (SELECT FROM erasures WHERE tenant = left_over.tenant AND user_id = '')
  UNION SELECT tenant FROM loose_blobs WHERE due_at <= now()`;

/** The upkeep that is owed, across tenants. Nothing that handles a tenant's request may import this. */
export class Chores {
  constructor(
    private readonly db: Database,
    private readonly leaseSeconds: number,
  ) {}

  /** Returns false if there is no such tenant. */
  async recordErasure({ tenant, userId }: Subject): Promise<boolean> {
    return (await this.db.query(RECORD, [tenant, userId, unixTime()])).length > 0;
  }

  async isBeingErased({ tenant, userId }: Subject): Promise<boolean> {
    return (await this.db.query(`SELECT FROM erasures WHERE ${SUBJECT}`, [tenant, userId])).length > 0;
  }

  async claimErasure(): Promise<Erasure | undefined> {
    const [row] = await this.db.query<Erasure>(CLAIM, [this.leaseSeconds]);
    return row && { ...row, userId: row.userId ?? undefined };
  }

  /**
   * Throws if the lease is lost. In a transaction, it also keeps it until the commit: a process that froze must not wake
   * to erase a new tenant of the same id.
   */
  async renew({ tenant, userId, token }: Erasure, on: Queryable = this.db): Promise<void> {
    const text = `UPDATE erasures SET due_at = now() + $4 * interval '1 s' WHERE ${SUBJECT} AND token = $3 RETURNING token`;
    if ((await on.query(text, [tenant, userId, token, this.leaseSeconds])).length === 0)
      throw new KeelsonError('lease_lost', 'Another process has taken over this erasure.');
  }

  /** A tenant takes its users' erasures with it. Its row goes first, so that none can be recorded for the next of its id. */
  finish(erasure: Erasure): Promise<void> {
    const { tenant, userId } = erasure;
    return this.db.transaction(async (tx) => {
      if (!userId) await tx.query('DELETE FROM tenants WHERE id = $1', [tenant]);
      await this.renew(erasure, tx);
      await tx.query('DELETE FROM erasures WHERE tenant = $1 AND user_id = coalesce($2, user_id)', [tenant, userId]);
    });
  }

  /** Those with sessions past their retention, or with what a crash or an outage has left behind. */
  async untidyTenants(): Promise<string[]> {
    return (await this.db.query<{ tenant: string }>(UNTIDY)).map(({ tenant }) => tenant);
  }
}
