import type { ReactNode } from 'react';
import type { UsageReport, UsageRow } from '#core/api/usage';
import { formatCost, formatCount } from '../../design/figures.tsx';
import { Card } from '../../design/layout.tsx';
import { amountOf, costOf, type Measure, MEASURES } from './measures.ts';

const RANKED = 6;

function Bar({ share }: { share: number }): ReactNode {
  return (
    <svg className="bar" aria-hidden>
      <rect width="100%" height="100%" rx={3} />
      <rect width={`${Math.min(share, 1) * 100}%`} height="100%" rx={3} />
    </svg>
  );
}

interface RankingProps {
  rows: UsageRow[];
  nameOf: (row: UsageRow) => string;
  measure: Measure;
  onPick: (name: string) => void;
}

/** Those that used the most. A click narrows the whole report to one. */
export function Ranking({ rows, nameOf, measure, onPick }: RankingProps): ReactNode {
  const ranked = rows.toSorted((a, b) => amountOf(measure, b) - amountOf(measure, a)).slice(0, RANKED);
  const most = (ranked[0] && amountOf(measure, ranked[0])) || 1;
  return (
    <ol className="ranking">
      {ranked.map((row) => (
        <li key={nameOf(row)}>
          <button
            type="button"
            title={`Show only ${nameOf(row)}`}
            data-tone="accent"
            onClick={() => onPick(nameOf(row))}
          >
            <span className="row">
              <span className="grow truncate">{nameOf(row)}</span>
              <span className="muted numeric">
                {measure === MEASURES.cost ? costOf(row) : measure.format(amountOf(measure, row))}
              </span>
            </span>
            <Bar share={amountOf(measure, row) / most} />
          </button>
        </li>
      ))}
    </ol>
  );
}

export function BudgetSpent({
  report: { budget, spent },
  userId,
}: {
  report: UsageReport;
  userId?: string;
}): ReactNode {
  return (
    <Card title={userId ? `Budget of ${userId}` : 'Budget'}>
      <div className="grid budget">
        <Meter label="Tokens today" spent={spent.tokensToday} limit={budget.tokensPerDay} format={formatCount} />
        <Meter label="Cost this month" spent={spent.costThisMonth} limit={budget.costPerMonth} format={formatCost} />
      </div>
    </Card>
  );
}

function Meter({
  label,
  spent,
  limit,
  format,
}: {
  label: string;
  spent: number;
  limit?: number;
  format: Measure['format'];
}): ReactNode {
  const share = limit === 0 ? 1 : spent / (limit ?? Infinity);
  return (
    <div data-tone={share >= 1 ? 'danger' : share >= 0.8 ? 'warning' : 'accent'}>
      <p className="row numeric">
        <span className="muted grow">{label}</span>
        <span>
          <strong>{format(spent)}</strong>{' '}
          <span className="muted">
            {limit === undefined ? '· no limit' : `of ${format(limit)} · ${Math.floor(share * 100)}%`}
          </span>
        </span>
      </p>
      <Bar share={share} />
    </div>
  );
}
