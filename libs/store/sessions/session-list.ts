import type { Page } from '#core';
import type { SessionsQuery, SessionSummary } from '#core/api/sessions';
import type { Database } from '../database.ts';
import { numericCursor, toPage } from '../paging.ts';
import { type Session, TASK_PREFIX } from '../session.ts';
import { TEMPORARY_PREFIX } from './temporary-sessions.ts';
import { TITLE } from './titles.ts';

type Row = Omit<SessionSummary, 'title' | 'activeInvocationId'> & {
  key: string;
  title: string | null;
  activeRun: string | null;
};

/** Of a session `s`: it is not one that the service made for its own ends. */
export const IS_LISTED = `s.id NOT LIKE '${TEMPORARY_PREFIX}%' AND s.id NOT LIKE '${TASK_PREFIX}%'`;

const IN_SCOPE = `($2::text IS NULL OR s.app_name = $2) AND ($3::text IS NULL OR s.user_id = $3)
  AND ($4::bigint IS NULL OR s.key < $4) AND ${IS_LISTED}`;

const SEARCHED = `(s.id || E'\\n' || s.user_id || E'\\n' || coalesce(${TITLE}, ''))`;

const LAST_TIME = 'SELECT time FROM events e WHERE e.tenant = s.tenant AND e.session_key = s.key AND e.seq = h.seq';

/** The sessions are chosen first, so that heads and events are read for one page only. */
function summariesOf(chosen: string): string {
  return `
    SELECT s.key, s.id AS "sessionId", s.app_name AS "appName", s.user_id AS "userId", ${TITLE} AS title, h.seq, h.run_id AS "activeRun",
      made AS "createdAt", greatest(made, (${LAST_TIME})) AS "updatedAt"
    FROM (SELECT s.*, extract(epoch FROM s.created_at)::float8 AS made FROM sessions s WHERE s.tenant = $1 AND ${chosen}) s
    JOIN session_heads h ON h.tenant = s.tenant AND h.session_key = s.key
    ORDER BY s.key DESC`;
}

/** Newest first. */
export async function listSessions(
  db: Database,
  tenant: string,
  request: SessionsQuery,
): Promise<Page<SessionSummary>> {
  const { appName, userId, query, limit } = request;
  const [matches, pattern] = searchFor(query?.trim() ?? '');
  // Without coalesce the planner expects hardly a match, and reads every session in place of stopping at a full page.
  const rows = await db.query<Row>(
    summariesOf(`${IN_SCOPE} AND ($5 = '' OR coalesce(${matches}, false)) ORDER BY s.key DESC LIMIT $6`),
    [tenant, appName, userId, numericCursor(request), pattern, limit + 1],
  );
  return toPage(rows, limit, (row) => row.key, toSummary);
}

export async function summarize(db: Database, { tenant, key }: Session): Promise<SessionSummary | undefined> {
  const [row] = await db.query<Row>(summariesOf('s.key = $2'), [tenant, key]);
  return row && toSummary(row);
}

/** Under the collation "C", `lower` knows only ASCII's cases. Other letters need a pattern, which takes twice as long. */
function searchFor(text: string): [condition: string, value: string] {
  return /[\p{Changes_When_Casemapped}--\p{ASCII}]/v.test(text)
    ? [`${SEARCHED} ~ $5`, inAnyCase(text)]
    : [`strpos(lower(${SEARCHED}), $5) > 0`, text.toLowerCase()];
}

function inAnyCase(text: string): string {
  const escaped = (letter: string): string => `\\U${letter.codePointAt(0)!.toString(16).padStart(8, '0')}`;
  return Array.from(text, (letter) => {
    const cases = [letter, letter.toLowerCase(), letter.toUpperCase()].filter((form) => /^.$/su.test(form));
    return `[${cases.map(escaped).join('')}]`;
  }).join('');
}

function toSummary({ key: _key, title, activeRun, ...row }: Row): SessionSummary {
  return { ...row, title: title || undefined, activeInvocationId: activeRun ?? undefined };
}
