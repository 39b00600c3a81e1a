import type { Database } from '../database.ts';

const AT_ONCE = 1000;

/** Of a session `s`. Null until it has a user's message, and empty if that has no text. */
export const TITLE = `coalesce(s.title, (
  SELECT title FROM (
    SELECT title_in(body) AS title FROM events WHERE tenant = s.tenant AND session_key = s.key ORDER BY seq LIMIT 50) first
  WHERE title IS NOT NULL LIMIT 1))`;

const KEEP = `
  WITH untitled AS MATERIALIZED (
    SELECT s.key, s.ctid AS place, ${TITLE} AS title FROM sessions s
    WHERE s.tenant = $1 AND s.key > $2 AND s.title IS NULL
    ORDER BY s.key LIMIT ${AT_ONCE} FOR NO KEY UPDATE SKIP LOCKED),
  kept AS (UPDATE sessions s SET title = u.title FROM untitled u WHERE s.ctid = u.place AND u.title IS NOT NULL)
  SELECT max(key) AS last, count(*)::integer AS count FROM untitled`;

/** Copies titles from the log to the sessions of tenants that search, so that neither a commit nor a search waits for it. */
export class Titles {
  /** The key that each tenant has come to. They take turns in this order. */
  private readonly places = new Map<string, string>();

  constructor(private readonly db: Database) {}

  want(tenant: string): void {
    if (!this.places.has(tenant)) this.places.set(tenant, '0');
  }

  /** What is left after `ms` waits for the next call, and after a failure for the tenant's next search. */
  async keep(ms: number): Promise<void> {
    const deadline = performance.now() + ms;
    for (const [tenant, after] of this.places) {
      if (performance.now() > deadline) return;
      this.places.delete(tenant);
      const [batch] = await this.db.query<{ last: string; count: number }>(KEEP, [tenant, after]);
      if (batch!.count === AT_ONCE) this.places.set(tenant, batch!.last);
    }
  }
}
