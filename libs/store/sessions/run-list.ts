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
const MATCHES = `
  FROM sessions s JOIN runs r ON r.tenant = s.tenant AND r.session_key = s.key
  WHERE s.tenant = $1 AND s.app_name = $2 AND r.joined IS NULL
    AND ($3::text IS NULL OR s.user_id = $3) AND ($4::text IS NULL OR s.id = $4) AND ($5::text IS NULL OR ${STATUS} = $5)
    AND ($6::boolean IS NULL OR $6 = EXISTS (
      SELECT FROM pauses p WHERE p.tenant = r.tenant AND p.session_key = r.session_key AND p.run_id = r.id AND p.open
        AND ${PAUSE}->>'kind' = 'auth'))
    AND ($7::timestamptz IS NULL OR r.changed_at >= $7)`;

export class RunList {
  constructor(
    private readonly db: Database,
    private readonly tenant: string,
  ) {}

  /** A run's id begins with the time of its request, so the primary key has them in order, and commits keep no other index. */
  async newest({ sessionId, appName, userId, status, limit, cursor }: RunsQuery): Promise<Page<RunSummary>> {
    const rows = await this.db.query<Omit<RunSummary, 'createdAt'>>(
      `SELECT r.id AS "invocationId", s.id AS "sessionId", s.app_name AS "appName", s.user_id AS "userId",
         ${STATUS} AS status, extract(epoch FROM r.changed_at)::float8 AS "updatedAt"
       FROM runs r JOIN sessions s ON s.tenant = r.tenant AND s.key = r.session_key
       WHERE r.tenant = $1 AND r.joined IS NULL AND ${IS_LISTED}
         AND ($2::text IS NULL OR s.id = $2) AND ($3::text IS NULL OR s.app_name = $3) AND ($4::text IS NULL OR s.user_id = $4)
         AND ($5::text IS NULL OR ${STATUS} = $5) AND ($6::text IS NULL OR r.id < $6)
       ORDER BY r.id DESC LIMIT $7`,
      [this.tenant, sessionId, appName, userId, status, cursor, limit + 1],
    );
    return toPage(
      rows,
      limit,
      (row) => row.invocationId,
      (row) => ({ ...row, createdAt: timeIn(row.invocationId) }),
    );
  }

  /** The most recently changed first. */
  async page(filter: RunFilter, { limit, cursor }: PageRequest): Promise<Page<ListedRun> & { total: number }> {
    const { appName, userId, sessionId, status, needsAuth, changedSince } = filter;
    const values = [this.tenant, appName, userId, sessionId, status, needsAuth, changedSince];
    const before = cursor === undefined ? [null, null] : positionOf(cursor);
    const [rows, [count]] = await Promise.all([
      this.db.query<ListedRun>(
        `SELECT r.id, s.id AS "sessionId", ${STATUS} AS status, r.changed_at AS "changedAt" ${MATCHES}
           AND ($8::timestamptz IS NULL OR (r.changed_at, r.id) < ($8, $9))
         ORDER BY r.changed_at DESC, r.id DESC LIMIT $10`,
        [...values, ...before, limit + 1],
      ),
      this.db.query<{ total: number }>(`SELECT count(*)::integer AS total ${MATCHES}`, values),
    ]);
    const cursorOf = ({ changedAt, id }: ListedRun): string => `${changedAt.getTime()}_${id}`;
    return { ...toPage(rows, limit, cursorOf, (row) => row), total: count!.total };
  }
}

/** The first 48 bits of a version 7 UUID are unix milliseconds. */
function timeIn(id: string): number {
  return Number.parseInt(id.slice(0, 13).replace('-', ''), 16) / 1000;
}

function positionOf(cursor: string): [Date, string] {
  const [, time, id] = /^(\d{1,13})_([\w-]+)$/.exec(cursor) ?? [];
  if (!id) throw new KeelsonError('invalid_request', 'pageToken: Pass the nextPageToken of the page before.');
  return [new Date(Number(time)), id];
}
