import pg from 'pg';
import { query } from '../test/support/services.ts';
import { rounded, type Row, shown, sum } from './figures.ts';
import { MB, tableBytes } from './gauges.ts';
import { AGENT, clientsOf, endpointOf } from './load.ts';
import { CHAT, TOOLS } from './model/script.ts';
import { options } from './options.ts';
import { liveMbOf, PROFILABLE } from './profile.ts';
import { openRig } from './rig.ts';

const SPELLS = 15;
/** By then the tables that only hold work in progress have their size. */
const SETTLED = 5;
/** A table of work in progress differs by a few rows between two looks. */
const SLACK_ROWS = 100;
/** The record of what happened, which is kept until retention or a user deletes it. */
const RECORDS = new Set(['sessions', 'session_heads', 'events', 'runs', 'tasks']);

/** Chat, tools, worker calls and paced streams at once, on one process. A full collection ends each fifteenth of the time. */
export async function* soak(): AsyncGenerator<Row> {
  await using rig = await openRig({ env: PROFILABLE });
  const { api, databaseUrl } = rig;
  const plain = await api.agent(AGENT);
  const onWorker = await api.agent({ ...AGENT, tools: [{ type: 'builtin', name: 'echo', execution: 'worker' }] });
  const at = (appName: string) => (client: number) => endpointOf(api, appName, `user${client}`);
  const mix = [
    clientsOf(at(plain), CHAT, 4),
    clientsOf(at(plain), TOOLS, 4),
    clientsOf(at(onWorker), { tokens: 20, tools: 1 }, 4),
    clientsOf(at(plain), { tokens: 40, delay: 50 }, 50),
  ];

  const looks: Awaited<ReturnType<typeof tablesOf>>[] = [];
  const seconds = (options.minutes * 60) / SPELLS;
  const began = performance.now();
  for (let spell = 1; spell <= SPELLS; spell++) {
    const { result, cpuMs, peakMb } = await rig.measure(() => Promise.all(mix.map((play) => play(seconds))));
    const turns = sum(result.map(({ length }) => length));
    looks.push(await tablesOf(databaseUrl));
    const row = {
      minute: rounded((performance.now() - began) / 60_000, 1),
      turns,
      'CPU ms/turn': shown(cpuMs / turns),
      'peak MB': rounded(peakMb),
      'live heap MB': shown(await liveMbOf(rig.server)),
      'tables MB': shown(sum([...looks.at(-1)!.values()].map(({ mb }) => mb))),
    };
    console.error('soak:', JSON.stringify(row));
    yield row;
  }

  for (const [table, last] of looks.at(-1)!) {
    const first = looks[SETTLED - 1].get(table) ?? { rows: 0, mb: 0 };
    if (last.rows === first.rows && last.mb === first.mb) continue;
    const hasMoreRows = last.rows > first.rows + SLACK_ROWS;
    const otherwise = last.mb > first.mb + 1 ? 'IN BYTES ONLY' : 'no';
    yield {
      table,
      'rows, from a third of the time to the end': `${first.rows} → ${last.rows}`,
      MB: `${shown(first.mb)} → ${shown(last.mb)}`,
      grew: hasMoreRows ? (RECORDS.has(table) ? 'as it should' : 'IN ROWS') : otherwise,
    };
  }
}

async function tablesOf(databaseUrl: string): Promise<Map<string, { rows: number; mb: number }>> {
  const bytes = await tableBytes(databaseUrl);
  const counts = [...bytes.keys()].map((name) => `SELECT ${pg.escapeLiteral(name)} AS name, count(*) FROM ${name}`);
  const rows = await query(databaseUrl, counts.join(' UNION ALL '));
  return new Map(rows.map(({ name, count }) => [name, { rows: Number(count), mb: bytes.get(name)! / MB }]));
}
