import { TASK_PREFIX } from '../session.ts';
import type { Batches } from './batches.ts';
import { bury, IS_LIVE, keysOf, SESSIONS_AT_ONCE } from './remains.ts';

const DAYS = "(settings::json #>> '{retention,sessionDays}')::integer";
const CUTOFF = "now() - $2 * interval '24 hours'";

/** The sessions after the cursor, up to the first that is too young, and those whose notes have come of age. */
const CANDIDATES = `
  (SELECT key, true AS "isNew" FROM (
     SELECT key, max(created_at) OVER (ORDER BY key) AS youngest FROM (
       SELECT key, created_at FROM sessions WHERE tenant = $1 AND key > $3 ORDER BY key LIMIT ${SESSIONS_AT_ONCE}) page
   ) page WHERE youngest < ${CUTOFF} ORDER BY key)
  UNION ALL
  (SELECT session_key, false FROM retained_sessions WHERE tenant = $1 AND active_at < ${CUTOFF}
   ORDER BY active_at LIMIT ${SESSIONS_AT_ONCE})`;

const LOCK = `
  SELECT session_key AS key FROM session_heads WHERE tenant = $1 AND session_key = ANY ($2) FOR UPDATE SKIP LOCKED`;

const LAST_EVENT_TIME =
  '(SELECT to_timestamp(time) FROM events WHERE tenant = s.tenant AND session_key = s.key AND seq = h.seq)';

/** An agent tool's session goes with the one that called it. */
const IS_IN_USE = `s.key <> ALL ($4) OR s.id LIKE '${TASK_PREFIX}%' OR h.run_id IS NOT NULL OR ${IS_LIVE}
  OR EXISTS (SELECT FROM pauses WHERE tenant = s.tenant AND session_key = s.key AND open)`;

/** Notes when each was last active, and returns those for which that is too long ago. */
const EXAMINE = `
  WITH examined AS MATERIALIZED (
    SELECT s.key, CASE WHEN ${IS_IN_USE} THEN now() ELSE greatest(s.created_at, ${LAST_EVENT_TIME},
      (SELECT max(created_at) FROM artifacts WHERE tenant = s.tenant AND owner = 'session:' || s.key)) END AS active_at
    FROM unnest($3::bigint[]) candidate, LATERAL (SELECT * FROM sessions WHERE tenant = $1 AND key = candidate OFFSET 0) s,
      LATERAL (SELECT * FROM session_heads WHERE tenant = $1 AND session_key = candidate OFFSET 0) h),
  noted AS (INSERT INTO retained_sessions SELECT $1, key, active_at FROM examined WHERE active_at >= ${CUTOFF})
  SELECT key FROM examined WHERE active_at < ${CUTOFF}`;

/** The tenants for which there are candidates. It costs two index probes for each tenant that has set a retention. */
export const DUE_RETENTION = `
  SELECT id AS tenant FROM (SELECT id, ${DAYS} AS days FROM tenants WHERE settings LIKE '%"sessionDays"%' OFFSET 0) t
  WHERE now() - days * interval '24 hours' > least(
    (SELECT min(active_at) FROM retained_sessions WHERE tenant = t.id),
    (SELECT created_at FROM sessions
     WHERE tenant = t.id AND key > coalesce((SELECT last_key FROM retention_cursors WHERE tenant = t.id), 0)
     ORDER BY key LIMIT 1))`;

/** Buries one batch of idle sessions, and says how many. Nothing, if none is due or another process is at it. */
export function buryIdleSessions(batches: Batches): Promise<number | undefined> {
  const { tenant } = batches;
  return batches.transaction(async (tx) => {
    await tx.query('INSERT INTO retention_cursors SELECT id FROM tenants WHERE id = $1 ON CONFLICT DO NOTHING', [
      tenant,
    ]);
    // The setting is read for each batch, so that switching it off stops the deletion.
    const [rule] = await tx.query<{ days: number | null; cursor: string }>(
      `SELECT ${DAYS} AS days, last_key AS cursor
       FROM tenants JOIN retention_cursors c ON tenant = id WHERE id = $1 FOR UPDATE OF c SKIP LOCKED`,
      [tenant],
    );
    if (!rule?.days) return undefined;
    const candidates = await tx.query<{ key: string; isNew: boolean }>(CANDIDATES, [tenant, rule.days, rule.cursor]);
    if (candidates.length === 0) return undefined;
    const keys = keysOf(candidates);
    await tx.query(
      `WITH moved AS (UPDATE retention_cursors SET last_key = $3 WHERE tenant = $1)
       DELETE FROM retained_sessions WHERE tenant = $1 AND session_key = ANY ($2)`,
      [tenant, keys, candidates.findLast(({ isNew }) => isNew)?.key ?? rule.cursor],
    );
    // Whatever wakes a session takes this lock, so what is read after it stays true.
    const locked = keysOf(await tx.query(LOCK, [tenant, keys]));
    const idle = keysOf(await tx.query(EXAMINE, [tenant, rule.days, keys, locked]));
    await bury(tx, tenant, idle);
    return idle.length;
  });
}
