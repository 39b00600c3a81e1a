import type { Database } from './database.ts';

/** What the whole deployment has yet to do. */
export interface Backlog {
  /** On the queue, for any worker to take. */
  offered: number;
  /** Behind their tenant's share, or before a retry. */
  held: number;
  running: number;
  /** That nobody holds, and that have work to do. */
  dueSessions: number;
  longestDueSeconds: number;
}

/** It reads only the partial indexes of open work, and crosses tenants. */
export async function readBacklog(db: Database): Promise<Backlog> {
  const [row] = await db.query<Backlog>(`
    SELECT * FROM
      (SELECT count(*) FILTER (WHERE admitted AND token IS NULL)::int AS offered,
              count(*) FILTER (WHERE NOT admitted)::int AS held,
              count(token)::int AS running
       FROM tasks WHERE wake_at IS NOT NULL) tasks,
      (SELECT count(*)::int AS "dueSessions",
              coalesce(extract(epoch FROM now() - min(wake_at)), 0)::float8 AS "longestDueSeconds"
       FROM session_heads WHERE wake_at <= now()) sessions`);
  return row!;
}
