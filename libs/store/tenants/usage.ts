import type { UsageGroup, UsageQuery, UsageReport, UsageRow, UsageTotals } from '#core/api/usage';
import type { Database } from '../database.ts';

const COLUMNS: Record<UsageGroup, { column: string; shown: string }> = {
  day: { column: 'usage.day', shown: "to_char(day, 'YYYY-MM-DD') AS day" },
  agent: { column: 'agent', shown: 'agent' },
  model: { column: 'model', shown: 'model' },
  user: { column: 'user_id', shown: 'user_id AS "userId"' },
};

/** A sum of `bigint` is a `numeric`, which takes so much memory for each group that many users spill to disk. */
const SUMS = Object.entries({
  calls: 'calls::float8',
  inputTokens: 'input_tokens::float8',
  outputTokens: 'output_tokens::float8',
  cacheReadTokens: 'cache_read_tokens::float8',
  cost: 'cost',
  unpricedCalls: 'unpriced_calls::float8',
} satisfies Record<keyof UsageTotals, string>)
  .map(([name, column]) => `coalesce(sum(${column}), 0)::float8 AS "${name}"`)
  .join(', ');

/** A user of null is each user in turn. */
const MATCHING = `
  FROM usage WHERE tenant = $1 AND (user_id = $2 OR $2 IS NULL AND user_id > '')
    AND day BETWEEN coalesce($3, $4::date - 29) AND $4
    AND ($5::text IS NULL OR agent = $5) AND ($6::text IS NULL OR model = $6)`;

/** One tenant's use of models. */
export class UsageStore {
  constructor(
    private readonly db: Database,
    private readonly tenant: string,
  ) {}

  async report(query: UsageQuery): Promise<Omit<UsageReport, 'budget'>> {
    const { from, to = new Date().toISOString().slice(0, 10), groupBy, agent, model, userId, limit, cursor } = query;
    const valuesFor = (user: string | undefined): unknown[] => [this.tenant, user, from, to, agent, model];
    const groups = groupBy.map((group) => COLUMNS[group].column);
    const byDay = groupBy.includes('day') ? [COLUMNS.day.column] : [];
    const order = [...byDay, 'sum(input_tokens::float8) + sum(output_tokens::float8) DESC', ...groups];
    const [rows, [total], [spent]] = await Promise.all([
      this.db.query<UsageRow>(
        `SELECT ${[...groupBy.map((group) => COLUMNS[group].shown), SUMS].join(', ')} ${MATCHING}
         GROUP BY ${groups.join(', ') || '()'} ORDER BY ${order.join(', ')} LIMIT $7 OFFSET $8`,
        [...valuesFor(userId ?? (groupBy.includes('user') ? undefined : '')), limit + 1, cursor],
      ),
      this.db.query<UsageTotals>(`SELECT ${SUMS} ${MATCHING}`, valuesFor(userId ?? '')),
      this.db.query<UsageReport['spent']>(
        `SELECT tokens AS "tokensToday", cost AS "costThisMonth" FROM spent($1, $2, '')`,
        [this.tenant, userId ?? ''],
      ),
    ]);
    const nextCursor = rows.length > limit ? String(cursor + limit) : null;
    return { items: rows.slice(0, limit), nextCursor, total: total!, spent: spent! };
  }
}
