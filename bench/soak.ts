import pg from 'pg';
import { query } from '../test/support/services.ts';
import { median, rounded, type Row, shown, sum } from './figures.ts';
import { MB, openFilesOf, tableBytes } from './gauges.ts';
import { AGENT, clientsOf, endpointOf, inLanes, openSession } from './load.ts';
import { CHAT, TOOLS } from './model/script.ts';
import { options } from './options.ts';
import { liveMbOf, PROFILABLE } from './profile.ts';
import { openRig } from './rig.ts';

const SPELLS = 15;
/** Growth is judged from the end of this spell on. The cache of histories takes some 6,000 turns to fill. */
const SETTLED = 5;
/** The server remembers this many sessions, and would otherwise grow for most of the run until it has them. */
const CACHED_SESSIONS = 20_000;
/** A table of work in progress differs by a few rows between two looks. */
const SLACK_ROWS = 100;
/** The record of what happened, which is kept until retention or a user deletes it. */
const RECORDS = new Set(['sessions', 'session_heads', 'events', 'runs', 'tasks']);
/** BullMQ keeps a queue's last 10,000 events, and trims at each 256th. */
const MOST_ROWS = new Map([['bullmq.event', 11_000]]);
/** What a gauge may rise by and still be flat. Resident memory also follows when V8 collects. */
const SLACK = { 'live heap MB': 2, 'peak MB': 25, 'open files': 30 };

type Tables = Map<string, { rows: number; mb: number }>;
type Look = { turns: number; gauges: typeof SLACK; tables: Tables };

/** Chat, tools, worker calls and paced streams at once, on one process. A full collection ends each fifteenth of the time. */
export async function* soak(): AsyncGenerator<Row> {
  await using rig = await openRig({ env: PROFILABLE });
  const { api, databaseUrl, server } = rig;
  const plain = await api.agent(AGENT);
  const onWorker = await api.agent({ ...AGENT, tools: [{ type: 'builtin', name: 'echo', execution: 'worker' }] });
  const at = (appName: string) => (client: number) => endpointOf(api, appName, `user${client}`);
  const mix = [
    clientsOf(at(plain), CHAT, 4),
    clientsOf(at(plain), TOOLS, 4),
    clientsOf(at(onWorker), { tokens: 20, tools: 1 }, 4),
    clientsOf(at(plain), { tokens: 40, delay: 50 }, 50),
  ];

  await inLanes(CACHED_SESSIONS, () => openSession(at(plain)(0)));

  const looks: Look[] = [];
  const seconds = (options.minutes * 60) / SPELLS;
  const began = performance.now();
  while (looks.length < SPELLS) {
    const { result, cpuMs, peakMb } = await rig.measure(() => Promise.all(mix.map((play) => play(seconds))));
    const turns = sum(result.map(({ length }) => length));
    const gauges = {
      'open files': openFilesOf(server),
      'peak MB': rounded(peakMb),
      'live heap MB': rounded(await liveMbOf(server), 1),
    };
    const tables = await tablesOf(databaseUrl);
    looks.push({ turns, gauges, tables });
    const row = {
      minute: rounded((performance.now() - began) / 60_000, 1),
      turns,
      'CPU ms/turn': shown(cpuMs / turns),
      ...gauges,
      'tables MB': shown(sum([...tables.values()].map(({ mb }) => mb))),
    };
    console.error('soak:', JSON.stringify(row));
    yield row;
  }
  const settled = looks.slice(SETTLED - 1);
  yield* growthOfGauges(settled);
  yield* growthOfTables(settled[0].tables, settled.at(-1)!.tables);
}

/** Each end is the median of three looks. */
function* growthOfGauges(looks: Look[]): Generator<Row> {
  const [early, late] = [looks.slice(0, 3), looks.slice(-3)];
  for (const gauge of Object.keys(SLACK) as (keyof typeof SLACK)[]) {
    const [first, last] = [early, late].map((end) => median(end.map(({ gauges }) => gauges[gauge])));
    yield {
      gauge,
      'turns between': shown(sum(looks.slice(2, -1).map(({ turns }) => turns))),
      'from a third of the time to the end': `${first} → ${last}`,
      grew: last > first + SLACK[gauge] ? 'YES' : 'no',
    };
  }
}

function* growthOfTables(before: Tables, after: Tables): Generator<Row> {
  for (const [table, last] of after) {
    const first = before.get(table) ?? { rows: 0, mb: 0 };
    if (last.rows === first.rows && last.mb === first.mb) continue;
    const excuse = RECORDS.has(table) ? 'as it should' : last.rows <= (MOST_ROWS.get(table) ?? 0) && 'within its limit';
    const otherwise = last.mb > first.mb + 1 ? 'IN BYTES ONLY' : 'no';
    yield {
      table,
      'rows, from a third of the time to the end': `${first.rows} → ${last.rows}`,
      MB: `${shown(first.mb)} → ${shown(last.mb)}`,
      grew: last.rows > first.rows + SLACK_ROWS ? excuse || 'IN ROWS' : otherwise,
    };
  }
}

async function tablesOf(databaseUrl: string): Promise<Tables> {
  const bytes = await tableBytes(databaseUrl);
  const counts = [...bytes.keys()].map((name) => `SELECT ${pg.escapeLiteral(name)} AS name, count(*) FROM ${name}`);
  const rows = await query(databaseUrl, counts.join(' UNION ALL '));
  return new Map(rows.map(({ name, count }) => [name, { rows: Number(count), mb: bytes.get(name)! / MB }]));
}
