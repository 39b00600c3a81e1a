import { writeFileSync } from 'node:fs';
import { availableParallelism, cpus, loadavg } from 'node:os';
import { commands } from './commands.ts';
import { type Row, tableOf } from './figures.ts';
import { long, map } from './growth.ts';
import { lists } from './lists.ts';
import { options, refuse, USAGE } from './options.ts';
import { cancel, takeover } from './reaction.ts';
import { search } from './search.ts';
import { chart } from './side/chart.ts';
import { SERVERS } from './side/contest.ts';
import { targets } from './side/targets.ts';
import { SIDE_BY_SIDE } from './side/workloads.ts';
import { soak } from './soak.ts';
import { guards, neighbour } from './tenancy.ts';
import { transports } from './throughput.ts';
import { wide } from './wide/wide.ts';

const USUAL = {
  ...SIDE_BY_SIDE,
  neighbour,
  guards,
  transports,
  cancel,
  takeover,
  long,
  map,
  wide,
  lists,
  search,
  commands,
};
const WORKLOADS = new Map<string, (name: string) => AsyncGenerator<Row>>(Object.entries({ ...USUAL, soak }));
const CHOICES = `Workloads: ${[...WORKLOADS.keys()].join(', ')}. "side" is all from chat to waiting. With none named, all but soak are run.
Servers: ${SERVERS.join(', ')}.`;

if (options.help) {
  console.log(`${USAGE}\n\n${CHOICES}`);
  process.exit();
}
const asked = options.workloads.flatMap((name) => (name === 'side' ? Object.keys(SIDE_BY_SIDE) : name));
const unknown = asked.find((name) => !WORKLOADS.has(name)) ?? options.servers?.find((name) => !SERVERS.includes(name));
if (unknown !== undefined) refuse(`There is no "${unknown}".\n${CHOICES}`);

console.log(`Node ${process.version}, ${availableParallelism()} × ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}`);
for (const name of asked.length > 0 ? asked : Object.keys(USUAL)) {
  const rows: Row[] = [];
  try {
    for await (const row of WORKLOADS.get(name)!(name)) rows.push(row);
  } catch (error) {
    console.error(`${name} failed:`, error);
    process.exitCode = 1;
  }
  print(name, rows);
}
print('targets', targets());
if (options.chart)
  writeFileSync(
    new URL('../docs/performance.svg', import.meta.url),
    chart() ?? refuse('The chart needs chat, tools or paced.'),
  );
// Clients' idle connections would keep it for a while.
process.exit();

function print(title: string, rows: Row[]): void {
  const tables = Map.groupBy(rows, (row) => Object.keys(row)[0]);
  if (rows.length > 0) console.log(`\n### ${title}\n\n${[...tables.values()].map(tableOf).join('\n\n')}`);
}
