import { KeelsonError, type Page, type RunStatus } from '#core';
import type { RunsQuery, RunSummary } from '#core/api/runs';
import type { Database } from '../database.ts';
import { type PageRequest, toPage } from '../paging.ts';
import { IS_LISTED } from './session-list.ts';

export interface RunFilter {
  appName: string;
  userId?: string;
  sessionId?: string;
  status?: RunStatus;
  /** Whether the run waits for a sign-in. */
  needsAuth?: boolean;
  changedSince?: Date;
}

export interface ListedRun {
  id: string;
  sessionId: string;
  status: RunStatus;
  changedAt: Date;
}

const STATUS = `coalesce(r.status, CASE WHEN r.first_seq IS NULL THEN 'queued' ELSE 'running' END)`;
/** Postgres refuses some escapes that JSON allows, and none of them matters here. */
const PAUSE = String.raw`replace(p.body, '\u', '\/')::json->'pause'`;

/** A run that is running has a lease, is due for one, or waits for a task. */
const AT_WORK = `ARRAY(
  SELECT (SELECT run_id FROM session_heads WHERE tenant = $1 AND session_key = busy.session_key) FROM (
    SELECT session_key FROM session_heads WHERE tenant = $1 AND wake_at IS NOT NULL
    UNION SELECT session_key FROM tasks WHERE tenant = $1 AND wake_at IS NOT NULL) busy)`;

/** Postgres plans these with their values, and so drops each condition whose value is null. */
const MATCHES = `
  FROM runs r JOIN sessions s ON s.tenant = r.tenant AND s.key = r.session_key
  WHERE r.tenant = $1 AND r.joined IS NULL
    AND ($2::text IS NULL OR s.app_name = $2) AND ($3::text IS NULL OR s.user_id = $3) AND ($4::text IS NULL OR s.id = $4)
    AND CASE WHEN $5::text IS NULL THEN true WHEN $5 = 'completed' THEN r.status = $5
      WHEN $5 = 'running' THEN r.rare_status = $5 OR r.status IS NULL AND r.first_seq IS NOT NULL AND r.id = ANY (${AT_WORK})
      ELSE r.rare_status = $5 END`;

const TASK_MATCHES = `${MATCHES}
  AND ($6::boolean IS NULL OR $6 = EXISTS (
    SELECT FROM pauses p WHERE p.tenant = r.tenant AND p.session_key = r.session_key AND p.run_id = r.id AND p.open
      AND ${PAUSE}->>'kind' = 'auth'))
  AND ($7::timestamptz IS NULL OR r.changed_at >= $7 AND (r.late_at >= $7 OR r.id >= run_span($7, -1)))`;

/**
 * Late runs have an index by time. The others changed within a minute of the time in their ids: a page in the order of ids
 * tells how far back the page by time can reach, and only that stretch is sorted.
 */
const LAST_CHANGED = `
  WITH ahead AS NOT MATERIALIZED (
    SELECT r.id, s.id AS "sessionId", ${STATUS} AS status, r.changed_at, r.late_at ${TASK_MATCHES}
      AND ($8::timestamptz IS NULL OR (r.changed_at, r.id) < ($8, $9))),
  older AS NOT MATERIALIZED (SELECT * FROM ahead WHERE $8 IS NULL OR id < run_span($8, 1)),
  reach AS (SELECT min(changed_at) AS time FROM (SELECT changed_at FROM older ORDER BY id DESC LIMIT $10) by_id)
  SELECT id, "sessionId", status, changed_at AS "changedAt" FROM (
    (SELECT * FROM older WHERE late_at IS NULL AND changed_at >= (SELECT time FROM reach)
      -- Without an upper bound the planner expects a third of all runs.
      AND id BETWEEN (SELECT run_span(time, -1) FROM reach) AND 'g')
    UNION ALL
    (SELECT * FROM ahead WHERE late_at <= coalesce($8, 'infinity') ORDER BY late_at DESC, id DESC LIMIT $10)) found
  ORDER BY changed_at DESC, id DESC LIMIT $10`;

export class RunList {
  constructor(
    private readonly db: Database,
    private readonly tenant: string,
  ) {}

  /** A run's id begins with the time of its request, so the primary key has them in order. */
  async newest({ sessionId, appName, userId, status, limit, cursor }: RunsQuery): Promise<Page<RunSummary>> {
    const rows = await this.db.query<Omit<RunSummary, 'createdAt'>>(
      `SELECT r.id AS "invocationId", s.id AS "sessionId", s.app_name AS "appName", s.user_id AS "userId",
         ${STATUS} AS status, extract(epoch FROM r.changed_at)::float8 AS "updatedAt"
       ${MATCHES} AND ${IS_LISTED} AND ($6::text IS NULL OR r.id < $6)
       ORDER BY r.id DESC LIMIT $7`,
      [this.tenant, appName, userId, sessionId, status, cursor, limit + 1],
    );
    return toPage(
      rows,
      limit,
      (row) => row.invocationId,
      (row) => ({ ...row, createdAt: timeIn(row.invocationId) }),
    );
  }

  /** The most recently changed first. The total is counted for the first page, and its cursor carries it to the others. */
  async page(filter: RunFilter, { limit, cursor }: PageRequest): Promise<Page<ListedRun> & { total: number }> {
    const { appName, userId, sessionId, status, needsAuth, changedSince } = filter;
    const values = [this.tenant, appName, userId, sessionId, status, needsAuth, changedSince];
    const place = cursor === undefined ? undefined : placeOf(cursor);
    const [rows, total] = await Promise.all([
      this.db.query<ListedRun>(LAST_CHANGED, [...values, place?.changedAt, place?.id, limit + 1]),
      place?.total ?? this.count(values),
    ]);
    const cursorOf = ({ changedAt, id }: ListedRun): string => `${total}_${changedAt.getTime()}_${id}`;
    return { ...toPage(rows, limit, cursorOf, (row) => row), total };
  }

  private async count(values: unknown[]): Promise<number> {
    const [row] = await this.db.query<{ total: number }>(`SELECT count(*)::integer AS total ${TASK_MATCHES}`, values);
    return row!.total;
  }
}

/** The first 48 bits of a version 7 UUID are unix milliseconds. */
function timeIn(id: string): number {
  return Number.parseInt(id.slice(0, 13).replace('-', ''), 16) / 1000;
}

function placeOf(cursor: string): { total: number; changedAt: Date; id: string } {
  const [, total, time, id] = /^(\d{1,9})_(\d{1,13})_([\w-]+)$/.exec(cursor) ?? [];
  if (!id) throw new KeelsonError('invalid_request', 'pageToken: Pass the nextPageToken of the page before.');
  return { total: Number(total), changedAt: new Date(Number(time)), id };
}
