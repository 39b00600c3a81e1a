import type { Database } from './database.ts';
import { type StoredPause, toStoredPause } from './pauses.ts';
import { type Session, sessionJson } from './session.ts';
import { deleteTemporary } from './temporary-sessions.ts';
import { TenantDirectory } from './tenants.ts';

export interface StoredKey {
  id: string;
  hash: string;
}

/** What is due, as far as one sweep takes it on. */
export interface Due {
  sessions: Session[];
  expiredPauses: StoredPause[];
  detachingTasks: { id: string; session: Session }[];
  tenantsWithTasks: string[];
}

const SWEEP = {
  name: 'sweep',
  text: `
    WITH RECURSIVE busy (tenant) AS (
      (SELECT min(tenant) FROM tasks WHERE wake_at IS NOT NULL)
      UNION ALL
      SELECT (SELECT min(tenant) FROM tasks WHERE wake_at IS NOT NULL AND tenant > busy.tenant) FROM busy WHERE tenant IS NOT NULL)
    SELECT
      ARRAY(SELECT ${sessionJson('due')} FROM session_heads due WHERE wake_at <= now() ORDER BY wake_at LIMIT $1) AS sessions,
      ARRAY(SELECT body FROM pauses WHERE open AND expires_at <= now() ORDER BY expires_at LIMIT $1) AS pauses,
      ARRAY(SELECT jsonb_build_object('id', id, 'session', ${sessionJson('due')}) FROM tasks due WHERE detach_at <= now() ORDER BY detach_at LIMIT $1) AS tasks,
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

  async ping(): Promise<void> {
    await this.db.query('SELECT 1');
  }

  async addKey(tenant: string, key: StoredKey): Promise<void> {
    await this.db.prisma.apiKey.create({ data: { tenant, ...key } });
  }

  async deleteKey(tenant: string, id: string): Promise<boolean> {
    return (await this.db.prisma.apiKey.deleteMany({ where: { tenant, id } })).count > 0;
  }

  async listKeys(tenant: string): Promise<{ id: string; createdAt: number }[]> {
    const rows = await this.db.prisma.apiKey.findMany({ where: { tenant }, orderBy: { createdAt: 'asc' } });
    return rows.map(({ id, createdAt }) => ({ id, createdAt: createdAt.getTime() / 1000 }));
  }

  async findKey(hash: string): Promise<{ tenant: string; id: string } | undefined> {
    const text = 'SELECT tenant, id FROM api_keys WHERE hash = $1';
    return (await this.db.query<{ tenant: string; id: string }>({ name: 'find_key', text }, [hash]))[0];
  }

  async hasKey(tenant: string, id: string): Promise<boolean> {
    const text = 'SELECT FROM api_keys WHERE tenant = $1 AND id = $2';
    return (await this.db.query({ name: 'has_key', text }, [tenant, id])).length > 0;
  }

  async due(limit: number): Promise<Due> {
    const rows = await this.db.query<{
      sessions: Session[];
      pauses: string[];
      tasks: Due['detachingTasks'];
      tenants: string[];
    }>(SWEEP, [limit]);
    const { sessions, pauses, tasks, tenants } = rows[0]!;
    return {
      sessions,
      expiredPauses: pauses.map((body) => toStoredPause({ body })),
      detachingTasks: tasks,
      tenantsWithTasks: tenants,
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
