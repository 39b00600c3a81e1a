import type { UsageReport, UsageRow } from '#core/api/usage';
import { type ClientFlags, connect, connectAsAdmin } from '../connect.ts';
import { type Columns, printJson, printTable, tell } from '../output.ts';
import { dollars } from './records.ts';

export interface UsageFlags extends ClientFlags {
  from?: string;
  to?: string;
  by: string[];
  tenant?: string;
}

export async function usage(flags: UsageFlags): Promise<void> {
  const { from, to, by, tenant } = flags;
  const client = await (tenant === undefined ? connect : connectAsAdmin)(flags);
  const read = (cursor?: string): Promise<UsageReport> => {
    const query = { from, to, groupBy: by.join(','), cursor };
    return tenant === undefined ? client.usage.report(query) : client.tenants.usage(tenant, query);
  };
  const report = await read();
  while (report.nextCursor !== null) {
    const { items, nextCursor } = await read(report.nextCursor);
    report.items.push(...items);
    report.nextCursor = nextCursor;
  }
  if (flags.json) return printJson(report);

  const { items, total } = report;
  const groups = by.map((group, index): [string, Columns<UsageRow>[string]] => [
    group.toUpperCase(),
    (row) => (row === total && index === 0 ? 'total' : row[group === 'user' ? 'userId' : (group as 'day')]),
  ]);
  printTable<UsageRow>([...items, total], {
    ...Object.fromEntries(groups),
    CALLS: ({ calls }) => calls,
    INPUT: ({ inputTokens }) => inputTokens,
    OUTPUT: ({ outputTokens }) => outputTokens,
    COST: ({ cost, calls, unpricedCalls }) => dollars(calls > 0 && unpricedCalls === calls ? null : cost),
  });
  if (total.unpricedCalls > 0) tell(`The cost leaves out ${total.unpricedCalls} calls whose price is unknown.`, 'dim');
}
