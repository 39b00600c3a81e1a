import type { UsageRow, UsageTotals } from '#core/api/usage';
import { formatCost, formatCount } from '../../design/figures.tsx';

export interface Measure {
  label: string;
  /** Stacked in a chart, the first at the bottom. */
  parts: Record<string, (row: UsageTotals) => number>;
  format: (value: number) => string;
}

export const MEASURES = {
  tokens: {
    label: 'Tokens',
    parts: { Input: (row) => row.inputTokens, Output: (row) => row.outputTokens },
    format: formatCount,
  },
  cost: { label: 'Cost', parts: { Cost: (row) => row.cost }, format: formatCost },
  calls: { label: 'Model calls', parts: { Calls: (row) => row.calls }, format: formatCount },
} satisfies Record<string, Measure>;

const DAY_MS = 86_400_000;
const NOTHING = { calls: 0, inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cost: 0, unpricedCalls: 0 };
const dayFormat = new Intl.DateTimeFormat('en', { month: 'short', day: 'numeric', timeZone: 'UTC' });

export function amountOf({ parts }: Measure, row: UsageTotals): number {
  return Object.values(parts).reduce((sum, part) => sum + part(row), 0);
}

/** Calls without a price must not read as free. */
export function costOf({ cost, calls, unpricedCalls }: UsageTotals): string {
  return formatCost(calls > 0 && unpricedCalls === calls ? null : cost);
}

/** The last days in UTC, oldest first. */
export function lastDays(count: number): string[] {
  const now = Date.now();
  return Array.from({ length: count }, (_, index) =>
    new Date(now - (count - 1 - index) * DAY_MS).toISOString().slice(0, 10),
  );
}

/** The report has no row for a day on which nothing was used. */
export function withIdleDays(days: string[], rows: UsageRow[]): (UsageTotals & { day: string })[] {
  const byDay = new Map(rows.map((row) => [row.day, row]));
  return days.map((day) => ({ ...NOTHING, ...byDay.get(day), day }));
}

export function formatDay(day: string): string {
  return dayFormat.format(new Date(day));
}
