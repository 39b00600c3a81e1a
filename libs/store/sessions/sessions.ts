import { type JsonObject, type Page, type StoredEvent } from '#core';
import type { SessionsQuery, SessionSummary } from '#core/api/sessions';
import type { Database } from '../database.ts';
import { Rows } from '../journal/rows.ts';
import { listSessions, summarize } from './session-list.ts';
import type { Titles } from './titles.ts';
import { type Head, type Session, sharedOwners, stateWrites, TASK_PREFIX } from '../session.ts';

export interface FoundSession {
  session: Session;
  head: Head;
  createdAt: number;
}

export interface FoundRun extends FoundSession {
  /** Absent while the run is queued. */
  firstSeq: number | undefined;
  /** Not the id that was asked for, if that run's message joined another run. */
  runId: string;
}

type Row = Session & { seq: number; activeRun: string | null; createdAt: number };

const ROWS_AT_ONCE = 16;
const COLUMNS = `s.tenant, s.id, s.key, s.app_name AS "appName", s.user_id AS "userId",
  h.seq, h.run_id AS "activeRun", extract(epoch FROM s.created_at)::float8 AS "createdAt"`;
/** OFFSET 0 fixes the order of look-ups. A join planned while the tables were small could read all of a tenant's rows. */
const SESSIONS = `sessions s, LATERAL (SELECT * FROM session_heads WHERE tenant = s.tenant AND session_key = s.key OFFSET 0) h`;

export class SessionStore {
  constructor(
    private readonly db: Database,
    private readonly tenant: string,
    private readonly titles?: Titles,
  ) {}

  async find(id: string): Promise<FoundSession | undefined> {
    const text = `SELECT ${COLUMNS} FROM ${SESSIONS} WHERE s.tenant = $1 AND s.id = $2`;
    const [row] = await this.db.query<Row>({ name: 'find_session', text }, [this.tenant, id]);
    return row && toFound(row);
  }

  async findRun(id: string): Promise<FoundRun | undefined> {
    const text = `
      SELECT found.*, r.id AS "runId", r.first_seq AS "firstSeq"
      FROM runs r, LATERAL (SELECT ${COLUMNS} FROM ${SESSIONS} WHERE s.tenant = r.tenant AND s.key = r.session_key OFFSET 0) found
      WHERE r.tenant = $1 AND r.id = (SELECT coalesce(joined, id) FROM runs WHERE tenant = $1 AND id = $2)`;
    const [row] = await this.db.query<Row & { runId: string; firstSeq: number | null }>({ name: 'find_run', text }, [
      this.tenant,
      id,
    ]);
    return row && { ...toFound(row), runId: row.runId, firstSeq: row.firstSeq ?? undefined };
  }

  list(query: SessionsQuery): Promise<Page<SessionSummary>> {
    if (query.query) this.titles?.want(this.tenant);
    return listSessions(this.db, this.tenant, query);
  }

  summary(session: Session): Promise<SessionSummary | undefined> {
    return summarize(this.db, session);
  }

  /** The sessions in which this one's agent tools ran on workers. */
  async startedBy({ key }: Session): Promise<Session[]> {
    const text = `SELECT ${COLUMNS} FROM ${SESSIONS} WHERE s.tenant = $1 AND s.id > $2 || ':' AND s.id < $2 || ';'`;
    return (await this.db.query<Row>(text, [this.tenant, TASK_PREFIX + key])).map((row) => toFound(row).session);
  }

  /** With the user's and the app's keys. */
  async state(session: Session): Promise<JsonObject> {
    const rows = await this.db.prisma.stateEntry.findMany({
      where: { tenant: this.tenant, owner: { in: [session.key, ...Object.values(sharedOwners(session))] } },
      orderBy: [{ owner: 'asc' }, { name: 'asc' }],
    });
    return Object.fromEntries(rows.map((row) => [row.name, JSON.parse(row.value)]));
  }

  async initialState(session: Session): Promise<JsonObject> {
    const row = await this.db.prisma.session.findFirst({ where: { tenant: this.tenant, key: BigInt(session.key) } });
    return JSON.parse(row?.initialState ?? '{}') as JsonObject;
  }

  /** Makes a session that already has a log, all at once. Returns nothing if the id is taken. */
  copy(
    of: Session,
    id: string,
    contents: { initialState: JsonObject; state: JsonObject; events: readonly StoredEvent[] },
  ): Promise<Session | undefined> {
    const { tenant } = this;
    return this.db.transaction(async (tx) => {
      const [made] = await tx.query<{ key: string }>(
        `INSERT INTO sessions (tenant, id, app_name, user_id, initial_state) VALUES ($1, $2, $3, $4, $5)
         ON CONFLICT DO NOTHING RETURNING key`,
        [tenant, id, of.appName, of.userId, JSON.stringify(contents.initialState)],
      );
      if (!made) return undefined;
      await tx.query(
        `WITH head AS (INSERT INTO session_heads (tenant, session_key, seq) VALUES ($1, $2, $3))
         INSERT INTO state SELECT $1, $2::text, name, value FROM jsonb_to_recordset($4) AS written (name text, value text)`,
        [tenant, made.key, contents.events.length, JSON.stringify(stateWrites(of, contents.state))],
      );
      const rows = new Rows(of, contents.events).list;
      // A whole log may be longer than a string can be.
      for (let from = 0; from < rows.length; from += ROWS_AT_ONCE) {
        const some = rows.slice(from, from + ROWS_AT_ONCE);
        await tx.query('INSERT INTO events SELECT $1, $2, * FROM unnest($3::float8[], $4::integer[], $5::text[])', [
          tenant,
          made.key,
          ...(['time', 'end', 'body'] as const).map((field) => some.map((row) => row[field])),
        ]);
      }
      return { ...of, id, key: made.key };
    });
  }

  /** Returns who was at work on it: the writer's token, and the running tasks. With the head gone, all are fenced off. */
  delete({ key }: Session): Promise<{ token: string | undefined; tasks: string[] }> {
    const scope = [this.tenant, key];
    return this.db.transaction(async (tx) => {
      const remove = (table: string, returning = ''): Promise<{ id: string; token: string | null }[]> =>
        tx.query(`DELETE FROM ${table} WHERE tenant = $1 AND session_key = $2 ${returning}`, scope);
      const [head] = await remove('session_heads', 'RETURNING token');
      const tasks = await remove('tasks', 'RETURNING id, token');
      for (const table of ['events', 'runs', 'inbox', 'pauses']) await remove(table);
      await tx.query('DELETE FROM state WHERE tenant = $1 AND owner = $2', scope);
      await tx.query('DELETE FROM sessions WHERE tenant = $1 AND key = $2', scope);
      return { token: head?.token ?? undefined, tasks: tasks.filter((task) => task.token).map((task) => task.id) };
    });
  }
}

function toFound({ tenant, id, key, appName, userId, seq, activeRun, createdAt }: Row): FoundSession {
  return { session: { tenant, id, key, appName, userId }, head: { seq, runId: activeRun }, createdAt };
}
