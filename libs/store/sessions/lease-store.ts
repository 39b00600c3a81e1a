import { Database } from '../database.ts';

/** A lease on a session (`id` is its key) or on a task. */
export interface Held {
  kind: 'session' | 'task';
  tenant: string;
  id: string;
  token: string;
}

const RENEW = `
  WITH held AS (SELECT * FROM jsonb_to_recordset($1) AS held (kind text, tenant text, id text, token text)),
  held_heads AS (SELECT tenant, id::bigint AS session_key, token FROM held WHERE kind = 'session'),
  held_tasks AS (SELECT tenant, id, token FROM held WHERE kind = 'task'),
  renewed_heads AS (
    UPDATE session_heads SET wake_at = now() + $2 WHERE (tenant, session_key) IN (
      SELECT tenant, session_key FROM session_heads h NATURAL JOIN held_heads FOR UPDATE OF h SKIP LOCKED)),
  renewed_tasks AS (
    UPDATE tasks SET wake_at = now() + $2 WHERE (tenant, id) IN (
      SELECT tenant, id FROM tasks t NATURAL JOIN held_tasks FOR UPDATE OF t SKIP LOCKED))
  SELECT token, inbox FROM session_heads NATURAL JOIN held_heads
  UNION ALL SELECT token, 0 FROM tasks NATURAL JOIN held_tasks`;

/** Renews on its own connection, so that a busy pool cannot cost a process its leases. */
export class LeaseStore {
  private readonly db: Database;

  constructor(url: string) {
    this.db = new Database(url, 1);
  }

  /** Returns the tokens that still hold, each with its session's inbox counter. A locked row waits for the next round. */
  async renew(held: readonly Held[], leaseSeconds: number): Promise<Map<string, number>> {
    const rows = await this.db.query<{ token: string; inbox: number }>(RENEW, [JSON.stringify(held), leaseSeconds]);
    return new Map(rows.map((row) => [row.token, row.inbox]));
  }

  close(): Promise<void> {
    return this.db.close();
  }
}
