import { v7 as timeOrderedId } from 'uuid';
import type { Database } from '../database.ts';
import type { Session } from '../session.ts';

/** A temporary session serves one request. Its id goes on with the time, so the primary key finds the old ones. */
export const TEMPORARY_PREFIX = 'tmp:';

/** How much longer one is kept whose run waits: a client's tool may ask a person. */
const WAITING_MS = 3_000_000;

const ROWS = ['runs', 'inbox', 'pauses', 'tasks', 'session_heads'].map(
  (table) => `no_${table} AS (DELETE FROM ${table} WHERE (tenant, session_key) IN (SELECT tenant, key FROM gone))`,
);

/** A session is kept while a process is at work on it, or is about to be, or a receiver is owed news of it. */
const DELETE = `
  WITH gone AS (
    SELECT s.tenant, s.id, s.key, s.app_name, s.user_id FROM tenants t, LATERAL (
      SELECT s.* FROM sessions s JOIN session_heads h ON h.tenant = s.tenant AND h.session_key = s.key
      WHERE s.tenant = t.id AND s.id > '${TEMPORARY_PREFIX}' AND s.id < $1 AND h.wake_at IS NULL
        AND (h.run_id IS NULL OR s.id < $3)
        AND NOT EXISTS (SELECT FROM tasks WHERE tenant = s.tenant AND session_key = s.key AND wake_at IS NOT NULL)
        AND NOT EXISTS (
          SELECT FROM runs r JOIN outbox o ON o.tenant = r.tenant AND o.run_id = r.id
          WHERE r.tenant = s.tenant AND r.session_key = s.key AND o.due_at IS NOT NULL)
      ORDER BY s.id LIMIT $2 FOR UPDATE OF h SKIP LOCKED) s
    LIMIT $2),
  ${ROWS.join(', ')},
  no_state AS (DELETE FROM state WHERE (tenant, owner) IN (
    SELECT tenant, unnest(ARRAY[key::text, 'user:' || app_name || ':' || id]) FROM gone)),
  no_sessions AS (DELETE FROM sessions WHERE (tenant, id) IN (SELECT tenant, id FROM gone)),
  no_events AS (
    DELETE FROM events WHERE (tenant, session_key) IN (SELECT tenant, key FROM gone)
    RETURNING session_key, body LIKE '%"tool.started"%' OR body LIKE '%"artifact%' AS has_files)
  SELECT tenant, id, key, app_name AS "appName", user_id AS "userId",
    key IN (SELECT session_key FROM no_events WHERE has_files) AS "mayHaveFiles"
  FROM gone`;

/** Planning the deletion costs ten times as much as this, and most rounds have nothing to delete. */
const HAS_OLD = `
  SELECT FROM tenants t, LATERAL (
    SELECT FROM sessions WHERE tenant = t.id AND id > '${TEMPORARY_PREFIX}' AND id < $1 ORDER BY id LIMIT 1) old
  LIMIT 1`;

export function temporaryId(msecs?: number): string {
  return TEMPORARY_PREFIX + timeOrderedId(msecs === undefined ? undefined : { msecs });
}

/** Of every tenant, those made before a time in milliseconds. */
export async function deleteTemporary(
  db: Database,
  before: number,
  limit: number,
): Promise<(Session & { mayHaveFiles: boolean })[]> {
  if ((await db.query(HAS_OLD, [temporaryId(before)])).length === 0) return [];
  return db.query(DELETE, [temporaryId(before), limit, temporaryId(before - WAITING_MS)]);
}
