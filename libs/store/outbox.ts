import { type Json, KeelsonError, notFound } from '#core';
import type { Cipher } from '#platform/cipher';
import type { Database } from './database.ts';

/** A receiver's entry for one run. `kind` names the code that makes its notices. */
export type EntryKey = { runId: string; kind: string; id: string };

/** An entry under a lease. */
export interface Owed extends EntryKey {
  tenant: string;
  /** Null for a webhook, which has a row of its own. */
  sealed: string | null;
  cursor: number;
  changes: number;
  attempts: number;
  token: string;
}

const HELD = 'tenant = $1 AND run_id = $2 AND kind = $3 AND id = $4 AND token = $5';

const CLAIM = {
  name: 'claim_outbox',
  text: `
    UPDATE outbox SET token = $1, due_at = now() + $2 * interval '1 s'
    WHERE ctid = ANY (ARRAY(
      SELECT ctid FROM outbox WHERE due_at <= now() AND kind = ANY ($3) AND tenant <> ALL ($4)
      ORDER BY due_at LIMIT $5 FOR UPDATE SKIP LOCKED))
    RETURNING tenant, run_id AS "runId", kind, id, sealed, cursor, changes, attempts, token`,
};

/** One tenant's receivers. Their addresses and credentials are sealed to their rows. */
export class Receivers {
  constructor(
    private readonly db: Database,
    private readonly tenant: string,
    private readonly cipher: Cipher,
  ) {}

  /** It is owed what follows `cursor`. One that is put again keeps its place, and is tried at once. */
  put({ runId, kind, id }: EntryKey, receiver: Json, cursor: number, maxPerRun?: number): Promise<void> {
    const { tenant } = this;
    const sealed = this.cipher.seal(JSON.stringify(receiver), contextOf({ tenant, runId, kind, id }));
    return this.db.transaction(async (tx) => {
      // The row's lock orders this against the run's next change, which either is in the log or wakes the entry.
      const runs = await tx.query('UPDATE runs SET watched = true WHERE tenant = $1 AND id = $2 RETURNING id', [
        tenant,
        runId,
      ]);
      if (runs.length === 0) throw notFound('run', runId);
      const added = await tx.query(
        `INSERT INTO outbox (tenant, run_id, kind, id, sealed, cursor) SELECT $1, $2, $3, $4, $5, $6
         WHERE $7::integer IS NULL OR (SELECT count(*) FROM outbox WHERE tenant = $1 AND run_id = $2 AND kind = $3 AND id <> $4) < $7
         ON CONFLICT (tenant, run_id, kind, id) DO UPDATE
         SET sealed = $5, attempts = 0, due_at = CASE WHEN outbox.token IS NULL THEN now() ELSE outbox.due_at END
         RETURNING id`,
        [tenant, runId, kind, id, sealed, cursor, maxPerRun],
      );
      if (added.length === 0)
        throw new KeelsonError('invalid_request', `A task may have ${maxPerRun} receivers. Delete one first.`);
    });
  }

  async list(runId: string, kind: string): Promise<Json[]> {
    const rows = await this.db.prisma.outboxEntry.findMany({
      where: { tenant: this.tenant, runId, kind },
      orderBy: { id: 'asc' },
    });
    return rows.map((row) => this.open(row));
  }

  async delete(key: EntryKey): Promise<void> {
    await this.db.prisma.outboxEntry.deleteMany({ where: { tenant: this.tenant, ...key } });
  }

  open(entry: EntryKey & Pick<Owed, 'sealed'>): Json {
    return JSON.parse(this.cipher.open(entry.sealed!, contextOf({ ...entry, tenant: this.tenant }))) as Json;
  }
}

/** The deliverer's side, across tenants. A write under a lease that was lost, or to a deleted entry, changes nothing. */
export class OutboxStore {
  constructor(private readonly db: Database) {}

  claim(wanted: { kinds: string[]; except: string[]; limit: number }, leaseSeconds: number): Promise<Owed[]> {
    return this.db.query<Owed>(CLAIM, [crypto.randomUUID(), leaseSeconds, wanted.kinds, wanted.except, wanted.limit]);
  }

  /** Moves the cursor, and renews the lease. Returns whether it is still held. */
  advance(entry: Owed, cursor: number, leaseSeconds: number): Promise<boolean> {
    return this.update(entry, `cursor = $6, attempts = 0, due_at = now() + $7 * interval '1 s'`, cursor, leaseSeconds);
  }

  async postpone(entry: Owed, seconds: number): Promise<void> {
    await this.update(entry, `token = NULL, attempts = attempts + 1, due_at = now() + $6 * interval '1 s'`, seconds);
  }

  /** Nothing is owed, unless the run has changed since the claim. A webhook's entry goes: the next change makes it anew. */
  async release(entry: Owed): Promise<void> {
    if (
      entry.sealed === null &&
      (await this.write(entry, `DELETE FROM outbox WHERE ${HELD} AND changes = $6`, entry.changes))
    )
      return;
    await this.update(entry, 'token = NULL, due_at = CASE WHEN changes <> $6 THEN now() END', entry.changes);
  }

  private update(entry: Owed, set: string, ...values: number[]): Promise<boolean> {
    return this.write(entry, `UPDATE outbox SET ${set} WHERE ${HELD}`, ...values);
  }

  private async write({ tenant, runId, kind, id, token }: Owed, text: string, ...values: number[]): Promise<boolean> {
    return (await this.db.query(`${text} RETURNING id`, [tenant, runId, kind, id, token, ...values])).length > 0;
  }
}

function contextOf({ tenant, runId, kind, id }: EntryKey & { tenant: string }): string {
  return JSON.stringify(['outbox', tenant, runId, kind, id]);
}
