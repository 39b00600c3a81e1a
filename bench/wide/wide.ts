import { rounded, type Row } from '../figures.ts';
import { options, scaled } from '../options.ts';
import { BUSES, openRig, type RigOptions } from '../rig.ts';
import { branches, calls, megabytes, rounds, tasks, toolbox, workerMap } from './agents.ts';
import type { Case } from './case.ts';
import { a2a, acp, library, mcp, thread } from './interfaces.ts';
import { followers, recovery, RECOVERY_LEASE_SECONDS, unreadMegabytes, unreadReaders } from './streams.ts';

type Entry = [name: string, size: number, prepare: Case, rig?: RigOptions];

const NO_WORKER = ['serve', '--no-worker'];

const CASES: Entry[] = [
  ['A2A turns', 200, a2a],
  ['MCP turns', 200, mcp],
  ['ACP turns', 200, acp],
  ['turns before, in an AG-UI thread', 30, thread],
  ['library turns, in memory', 200, library('memory')],
  ['library turns, on SQLite', 200, library('sqlite')],
  ['parallel branches', 25, branches],
  ['loop rounds', 100, rounds],
  ['calls in one step', 20, calls],
  ['tools in one agent', 50, toolbox],
  ['MB in a message', 1, megabytes],
  ['followers of one run', 100, followers],
  ['MB that a reader never reads', 10, unreadMegabytes],
  ['readers that never read', 10, unreadReaders],
  ...BUSES.flatMap((bus): Entry[] => [
    [`worker tasks, ${bus}`, 100, tasks, { bus, args: NO_WORKER }],
    [`worker calls in a map, ${bus}`, 50, workerMap, { bus, args: NO_WORKER }],
  ]),
  ['runs recovered at once', 100, recovery, { config: `[runtime]\nlease_seconds = ${RECOVERY_LEASE_SECONDS}` }],
];

/** Each case at one and ten times its size. Work that is linear in the size grows tenfold at most. */
export async function* wide(): AsyncGenerator<Row> {
  for (const entry of CASES) {
    const [name] = entry;
    if (options.cases && !options.cases.some((word) => name.toLowerCase().includes(word.toLowerCase()))) continue;
    console.error(`wide: ${name}`);
    yield await grow(entry).catch((error) => {
      console.error(error);
      process.exitCode = 1;
      return { case: name, size: 'failed' };
    });
  }
}

/** On a new server, so that the memory is this case's own. */
async function grow([name, usualSize, prepare, rigOptions]: Entry): Promise<Row> {
  await using rig = await openRig(rigOptions);
  if (rigOptions?.args === NO_WORKER) await rig.start(['worker']);
  const at = async (each: number) => {
    const timed = await prepare(rig, each);
    const { work, servers, after } = 'work' in timed ? timed : { work: timed };
    const measured = await rig.measure(work, servers);
    await after?.();
    return measured;
  };
  const size = scaled(usualSize);
  const [_warmUp, small, large] = [await at(size), await at(size), await at(size * 10)];
  return {
    case: name,
    size: `${size} → ${size * 10}`,
    'wall ms': `${rounded(small.wallMs)} → ${rounded(large.wallMs)}`,
    'CPU ms': `${small.cpuMs} → ${large.cpuMs}`,
    'peak MB': `${rounded(small.peakMb)} → ${rounded(large.peakMb)}`,
    'wall growth': rounded(large.wallMs / small.wallMs, 1),
    'CPU growth': rounded(large.cpuMs / small.cpuMs, 1),
  };
}
