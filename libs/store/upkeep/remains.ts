import type { Queryable } from '../database.ts';
import { type Session, TASK_PREFIX } from '../session.ts';
import type { Batches } from './batches.ts';

export const SESSIONS_AT_ONCE = 200;

/** Who was at work on sessions that are gone. None can write any more, but they have yet to be told. */
export interface Holders {
  tokens: string[];
  tasks: { id: string; attempts: number }[];
}

/** Whether the session of the head `h` has a process at work on it, or is about to have one. */
export const IS_LIVE = `(h.wake_at IS NOT NULL OR EXISTS (
  SELECT FROM tasks WHERE tenant = h.tenant AND session_key = h.session_key AND wake_at IS NOT NULL))`;

const OF_SESSIONS = 'tenant = $1 AND session_key = ANY ($2::bigint[])';

/** Takes sessions out of sight at once, frees their ids, and leaves a note of what is still to be removed. */
export async function bury(tx: Queryable, tenant: string, keys: string[]): Promise<Holders> {
  const scope = [tenant, keys];
  // In the order in which commits lock them.
  const heads = await tx.query<{ token: string | null }>(
    `SELECT token FROM session_heads WHERE ${OF_SESSIONS} ORDER BY session_key::text COLLATE "C" FOR UPDATE`,
    scope,
  );
  const tasks = await tx.query<Holders['tasks'][number]>(
    `WITH no_heads AS (DELETE FROM session_heads WHERE ${OF_SESSIONS}),
     no_pauses AS (DELETE FROM pauses WHERE ${OF_SESSIONS}),
     no_runs AS (DELETE FROM runs WHERE ${OF_SESSIONS}),
     no_tasks AS (DELETE FROM tasks WHERE ${OF_SESSIONS} RETURNING id, attempts, wake_at),
     gone AS (DELETE FROM sessions WHERE tenant = $1 AND key = ANY ($2) RETURNING tenant, key, id, app_name, user_id),
     noted AS (INSERT INTO session_remains SELECT * FROM gone)
     SELECT id, attempts FROM no_tasks WHERE wake_at IS NOT NULL`,
    scope,
  );
  return { tokens: heads.flatMap(({ token }) => token ?? []), tasks };
}

/** What is left of one tenant's buried sessions. Keys are never reused, so any number of processes may clear it. */
export class Remains {
  constructor(private readonly batches: Batches) {}

  next(userId: string | undefined): Promise<Session[]> {
    return this.batches.query(
      `SELECT tenant, key, id, app_name AS "appName", user_id AS "userId" FROM session_remains
       WHERE tenant = $1 AND user_id = coalesce($2, user_id) LIMIT ${SESSIONS_AT_ONCE}`,
      userId,
    );
  }

  /** The sessions in which their agent tools ran on workers. */
  buryStartedBy(sessions: readonly Session[]): Promise<Holders> {
    const { tenant } = this.batches;
    return this.batches.transaction(async (tx) => {
      const started = await tx.query<{ key: string }>(
        `SELECT key FROM unnest($2::text[]) prefix, LATERAL (
           SELECT key FROM sessions WHERE tenant = $1 AND id > prefix || ':' AND id < prefix || ';' OFFSET 0) s`,
        [tenant, sessions.map(({ key }) => TASK_PREFIX + key)],
      );
      return bury(tx, tenant, keysOf(started));
    });
  }

  /** Their files must be gone by now, since this drops the last trace of them. */
  async clear(sessions: readonly Session[]): Promise<void> {
    const { batches } = this;
    const keys = keysOf(sessions);
    for (const table of await batches.tablesWith('session_key'))
      await batches.purge(table, 'session_key = ANY ($2)', keys);
    await batches.purge('state', 'owner = ANY ($2)', keys);
    await batches.purge('session_remains', 'key = ANY ($2)', keys);
  }
}

export function keysOf(sessions: readonly { key: string }[]): string[] {
  return sessions.map(({ key }) => key);
}
