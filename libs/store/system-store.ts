import type { Database } from './database.ts';
import { type StoredPause, toStoredPause } from './pauses.ts';
import { type Session, sessionJson } from './session.ts';
import { deleteTemporary } from './sessions/temporary-sessions.ts';
import { sharedLookup } from './identity/shared-lookup.ts';
import { TenantDirectory } from './tenants/directory.ts';

/** What is due, as far as one sweep takes it on. */
export interface Due {
  sessions: Session[];
  expiredPauses: StoredPause[];
  detachingTasks: { id: string; session: Session }[];
  tenantsWithTasks: string[];
  /** Some task is queued or running, whether or not it is due. */
  hasTasks: boolean;
  hasSchedules: boolean;
  hasDeliveries: boolean;
}

const TAKEN_AT_ONCE = 250;

const SWEEP = {
  name: 'sweep',
  text: `
    WITH RECURSIVE busy (tenant) AS (
      (SELECT min(tenant) FROM tasks WHERE wake_at IS NOT NULL)
      UNION ALL
      SELECT (SELECT min(tenant) FROM tasks WHERE wake_at IS NOT NULL AND tenant > busy.tenant) FROM busy WHERE tenant IS NOT NULL)
    SELECT
      ARRAY(SELECT ${sessionJson('due')} FROM session_heads due WHERE wake_at <= now() ORDER BY wake_at LIMIT ${TAKEN_AT_ONCE}) AS sessions,
      coalesce((SELECT min(wake_at) FROM schedules) <= now(), false) AS schedules,
      coalesce((SELECT min(due_at) FROM outbox) <= now(), false) AS deliveries,
      EXISTS (SELECT FROM busy WHERE tenant IS NOT NULL) AS busy,
      ARRAY(SELECT body FROM pauses WHERE open AND expires_at <= now() ORDER BY expires_at LIMIT ${TAKEN_AT_ONCE}) AS pauses,
      ARRAY(SELECT jsonb_build_object('id', id, 'session', ${sessionJson('due')}) FROM tasks due WHERE detach_at <= now() ORDER BY detach_at LIMIT ${TAKEN_AT_ONCE}) AS tasks,
      ARRAY(SELECT tenant FROM busy WHERE EXISTS (
        SELECT FROM tasks WHERE tenant = busy.tenant AND admitted IN (true, false) AND wake_at <= now())) AS tenants`,
};

/** The few queries that cross tenants. Nothing that handles a tenant's request may import this. */
export class SystemStore {
  readonly tenants: TenantDirectory;

  constructor(private readonly db: Database) {
    this.tenants = new TenantDirectory(db);
  }

  /** Returns the setting's value, which is `value` unless it had one. */
  async settle(name: string, value: string): Promise<string> {
    const [row] = await this.db.query<{ value: string }>(
      'INSERT INTO settings VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = settings.value RETURNING value',
      [name, value],
    );
    return row!.value;
  }

  /** Anyone may ask for the server's readiness. */
  private readonly sharedPing = sharedLookup(() => this.db.query('SELECT 1'));

  async ping(): Promise<void> {
    await this.sharedPing('');
  }

  /** The sweeper and the outbox ask at the same moment. */
  private readonly sharedSweep = sharedLookup(async (askers) => Array<Due>(askers.length).fill(await this.sweep()));

  due(): Promise<Due> {
    return this.sharedSweep('');
  }

  private async sweep(): Promise<Due> {
    const rows = await this.db.query<{
      sessions: Session[];
      schedules: boolean;
      deliveries: boolean;
      busy: boolean;
      pauses: string[];
      tasks: Due['detachingTasks'];
      tenants: string[];
    }>(SWEEP);
    const { sessions, pauses, tasks, tenants } = rows[0]!;
    return {
      sessions,
      expiredPauses: pauses.map((body) => toStoredPause({ body })),
      detachingTasks: tasks,
      tenantsWithTasks: tenants,
      hasTasks: rows[0]!.busy,
      hasSchedules: rows[0]!.schedules,
      hasDeliveries: rows[0]!.deliveries,
    };
  }

  deleteTemporarySessions(before: number, limit: number): ReturnType<typeof deleteTemporary> {
    return deleteTemporary(this.db, before, limit);
  }

  /** The last `seq` of each session, or null if it is gone. */
  async seqs(sessions: readonly Session[]): Promise<(number | null)[]> {
    const rows = await this.db.query<{ seq: number | null }>(
      `SELECT (SELECT seq FROM session_heads WHERE tenant = asked.tenant AND session_key = asked.key) AS seq
       FROM unnest($1::text[], $2::bigint[]) WITH ORDINALITY AS asked (tenant, key, n) ORDER BY n`,
      [sessions.map((session) => session.tenant), sessions.map((session) => session.key)],
    );
    return rows.map((row) => row.seq);
  }
}
