import type { UsageGroup, UsageQuery, UsageReport, UsageRow, UsageTotals } from '#core/api/usage';
import type { Database } from '../database.ts';

const COLUMNS: Record<UsageGroup, string> = {
  day: "to_char(day, 'YYYY-MM-DD') AS day",
  agent: 'agent',
  model: 'model',
  user: 'user_id AS "userId"',
};

const SUMS = Object.entries({
  calls: 'calls',
  inputTokens: 'input_tokens',
  outputTokens: 'output_tokens',
  cacheReadTokens: 'cache_read_tokens',
  cost: 'cost',
  unpricedCalls: 'unpriced_calls',
} satisfies Record<keyof UsageTotals, string>)
  .map(([name, column]) => `coalesce(sum(${column}), 0)::float8 AS "${name}"`)
  .join(', ');

const TODAY = "(now() AT TIME ZONE 'UTC')::date";

/** A user of null is each user in turn. */
const MATCHING = `
  FROM usage WHERE tenant = $1 AND (user_id = $2 OR $2 IS NULL AND user_id <> '')
    AND day BETWEEN coalesce($3, coalesce($4::date, ${TODAY}) - 29) AND coalesce($4, ${TODAY})
    AND agent = coalesce($5, agent) AND model = coalesce($6, model)`;

/** One tenant's use of models. */
export class UsageStore {
  constructor(
    private readonly db: Database,
    private readonly tenant: string,
  ) {}

  async report(query: UsageQuery): Promise<Omit<UsageReport, 'budget'>> {
    const { from, to, groupBy, agent, model, userId, limit, cursor } = query;
    const valuesFor = (user: string | undefined): unknown[] => [this.tenant, user, from, to, agent, model];
    const groups = groupBy.map((_, i) => i + 1);
    const byDay = groupBy.includes('day') ? ['day'] : [];
    const order = [...byDay, 'sum(input_tokens + output_tokens) DESC', ...groups];
    const [rows, [total], [spent]] = await Promise.all([
      this.db.query<UsageRow>(
        `SELECT ${[...groupBy.map((group) => COLUMNS[group]), SUMS].join(', ')} ${MATCHING}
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
