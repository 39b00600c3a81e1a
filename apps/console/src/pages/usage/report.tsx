import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { ChartColumn, X } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { UsageGroup, UsageReport, UsageRow } from '#core/api/usage';
import { Button } from '../../design/button.tsx';
import { Select } from '../../design/fields.tsx';
import { formatCount } from '../../design/figures.tsx';
import { Card, Stat } from '../../design/layout.tsx';
import { Note } from '../../design/note.tsx';
import { useParameter } from '../../design/query-string.ts';
import { Empty, Loaded } from '../../design/states.tsx';
import { type Column, Table } from '../../design/table.tsx';
import { Tabs } from '../../design/tabs.tsx';
import { useClient } from '../../shell/account.ts';
import { DayChart } from './day-chart.tsx';
import { costOf, lastDays, type Measure, MEASURES, withIdleDays } from './measures.ts';
import { BudgetSpent, Ranking } from './shares.tsx';
import './usage.css';

const PERIODS = [7, 30, 90, 365];
const GROUPS: Record<UsageGroup, string> = { day: 'Day', agent: 'Agent', model: 'Model', user: 'User' };
const RANKED = ['agent', 'model', 'user'] as const;
const FIGURES: Column<UsageRow>[] = [
  { header: 'Calls', className: 'end wide-only', cell: ({ calls }) => calls.toLocaleString('en') },
  { header: 'Input', className: 'end', cell: ({ inputTokens }) => inputTokens.toLocaleString('en') },
  {
    header: 'From cache',
    className: 'end wide-only',
    cell: ({ cacheReadTokens }) => cacheReadTokens.toLocaleString('en'),
  },
  { header: 'Output', className: 'end', cell: ({ outputTokens }) => outputTokens.toLocaleString('en') },
  { header: 'Cost', className: 'end', cell: costOf },
];

type Reports = Record<UsageGroup, UsageReport>;

function namer(group: UsageGroup): (row: UsageRow) => string {
  return (row) => row[group === 'user' ? 'userId' : group] ?? '';
}

/** The usage of the credential's own tenant, or for the admin that of `tenant`. */
export function Report({ tenant }: { tenant?: string }): ReactNode {
  const client = useClient();
  const [period, setPeriod] = useParameter('days');
  const [measured, setMeasured] = useParameter('measure');
  const filters = { agent: useParameter('agent'), model: useParameter('model'), user: useParameter('user') };
  const [agent, model, userId] = RANKED.map((group) => filters[group][0] || undefined);
  const measureName = Object.hasOwn(MEASURES, measured) ? (measured as keyof typeof MEASURES) : 'tokens';
  const count = PERIODS.find((each) => each === Number(period)) ?? 30;
  const query = useQuery({
    queryKey: ['usage', tenant, count, agent, model, userId],
    placeholderData: keepPreviousData,
    queryFn: async ({ signal }) => {
      const days = lastDays(count);
      const reading = Object.keys(GROUPS).map(async (groupBy) => {
        const asked = { from: days[0], to: days.at(-1), groupBy, agent, model, userId };
        return [
          groupBy,
          await (tenant ? client.tenants.usage(tenant, asked, { signal }) : client.usage.report(asked, { signal })),
        ];
      });
      return { days, reports: Object.fromEntries(await Promise.all(reading)) as Reports };
    },
  });
  return (
    <>
      <div className="row wrap">
        <Select aria-label="Period" value={count} onChange={({ target }) => setPeriod(target.value)}>
          {PERIODS.map((each) => (
            <option key={each} value={each}>
              Last {each} days
            </option>
          ))}
        </Select>
        <Select
          aria-label="What the charts show"
          value={measureName}
          onChange={({ target }) => setMeasured(target.value)}
        >
          {Object.entries(MEASURES).map(([name, { label }]) => (
            <option key={name} value={name}>
              {label}
            </option>
          ))}
        </Select>
        {Object.entries(filters).map(
          ([group, [value, set]]) =>
            value && (
              <Button key={group} icon={X} title="Remove this filter" onClick={() => set('')}>
                {group}: {value}
              </Button>
            ),
        )}
      </div>
      <Loaded query={query}>
        {({ days, reports }) => (
          <>
            <Totals report={reports.day} />
            <BudgetSpent report={reports.day} userId={userId} />
            {reports.day.total.calls === 0 ? (
              <Empty icon={ChartColumn} title="No usage in this period">
                Each model call is counted here, a moment after it ends.
              </Empty>
            ) : (
              <Breakdown
                days={days}
                reports={reports}
                measure={MEASURES[measureName]}
                onPick={(group, name) => filters[group][1](name)}
              />
            )}
          </>
        )}
      </Loaded>
    </>
  );
}

function Totals({ report: { total } }: { report: UsageReport }): ReactNode {
  return (
    <>
      <div className="grid totals">
        <Stat label="Cost">{costOf(total)}</Stat>
        <Stat label="Tokens">{formatCount(total.inputTokens + total.outputTokens)}</Stat>
        <Stat label="Model calls">{formatCount(total.calls)}</Stat>
        <Stat label="Input from cache">{Math.round((total.cacheReadTokens / (total.inputTokens || 1)) * 100)}%</Stat>
      </div>
      {total.unpricedCalls > 0 && (
        <Note>
          Costs leave out the calls to models without a price: {formatCount(total.unpricedCalls)} of{' '}
          {formatCount(total.calls)}.
        </Note>
      )}
    </>
  );
}

interface BreakdownProps {
  days: string[];
  reports: Reports;
  measure: Measure;
  onPick: (group: (typeof RANKED)[number], name: string) => void;
}

function Breakdown({ days, reports, measure, onPick }: BreakdownProps): ReactNode {
  const [tab, setTab] = useState<UsageGroup>('day');
  const { items, nextCursor } = reports[tab];
  return (
    <>
      <Card title={`${measure.label} by day`}>
        <DayChart rows={withIdleDays(days, reports.day.items)} measure={measure} />
      </Card>
      <div className="grid">
        {RANKED.map((group) => (
          <Card key={group} title={`By ${group}`}>
            <Ranking
              rows={reports[group].items}
              nameOf={namer(group)}
              measure={measure}
              onPick={(name) => onPick(group, name)}
            />
          </Card>
        ))}
      </div>
      <Tabs label="What the table is grouped by" tabs={GROUPS} value={tab} onChange={setTab} />
      {nextCursor && <Note>These are the {items.length.toLocaleString('en')} with the most tokens.</Note>}
      <Table
        label={`Usage by ${tab}`}
        items={tab === 'day' ? items.toReversed() : items}
        keyOf={namer(tab)}
        columns={[{ header: GROUPS[tab], className: 'fills', cell: namer(tab) }, ...FIGURES]}
      />
    </>
  );
}
