import { query } from '../test/support/services.ts';

export const SESSIONS_A_USER = 10;

/** The first 48 bits of a run's id are the time of its request, in milliseconds. */
const LATER_ID = `overlay(lpad(to_hex(('x' || replace(left(r.id, 13), '-', ''))::bit(48)::bigint + n * 1000), 12, '0')
  PLACING '-' FROM 9 FOR 0) || substr(r.id, 14)`;

/**
 * Makes the copies of a session from `from` up to `to`, each a second later than the one before, and with a first message
 * of its own. Each user has a session on each of ten days.
 */
export async function copySession(databaseUrl: string, id: string, from: number, to: number): Promise<void> {
  const [{ key }] = await query(databaseUrl, 'SELECT key FROM sessions WHERE id = $1', [id]);
  const original = (table: string, where = `session_key = ${key}`) => `SELECT * FROM ${table} WHERE ${where}`;
  async function copy(table: string, rows: string, changes: Record<string, string>): Promise<void> {
    const [{ row }] = await query(databaseUrl, `SELECT row_to_json(${table}) AS row FROM ${table} LIMIT 1`);
    const columns = Object.keys(row).map((column) => changes[column] ?? `r.${column}`);
    await query(
      databaseUrl,
      `SET jit = off; WITH r AS MATERIALIZED (${rows})
       INSERT INTO ${table} SELECT ${columns.join(', ')}
       FROM generate_series(${from}::bigint, ${to - 1}) i, LATERAL (SELECT i + 1 AS n, r.* FROM r OFFSET 0) r`,
    );
  }
  const session_key = `${key} + n`;
  const user_id = `'user' || i / ${SESSIONS_A_USER}`;
  const later = (column: string) => `r.${column} + n * interval '1 s'`;
  const eventsWithRun = `SELECT e.*, id FROM (${original('events')}) e JOIN (${original('runs')}) r ON strpos(body, id) > 0`;
  await Promise.all([
    copy('sessions', original('sessions', `key = ${key}`), {
      key: session_key,
      id: `'copy' || i`,
      user_id,
      created_at: later('created_at'),
      title: 'NULL',
    }),
    copy('session_heads', original('session_heads'), { session_key }),
    copy('events', eventsWithRun, {
      session_key,
      time: 'r.time + n',
      body: `replace(replace(r.body, r.id, ${LATER_ID}), 'id=${id}-0', 'On the topic ' || md5(i::text))`,
    }),
    copy('runs', original('runs'), { session_key, id: LATER_ID, changed_at: later('changed_at') }),
    copy('usage', original('usage', `user_id = '${id}'`), { user_id, day: `r.day - (i % ${SESSIONS_A_USER})::int` }),
  ]);
  // The rows without a user are the tenant's totals.
  await query(
    databaseUrl,
    `DELETE FROM usage WHERE user_id = '';
     INSERT INTO usage SELECT tenant, '', day, agent, model, sum(calls), sum(input_tokens), sum(output_tokens),
       sum(cache_read_tokens), sum(cost), sum(unpriced_calls) FROM usage GROUP BY tenant, day, agent, model`,
  );
  await query(databaseUrl, 'VACUUM ANALYZE');
}
