import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import type { Profiler, Runtime } from 'node:inspector';
import { join } from 'node:path';
import { until } from '../test/support/client.ts';
import { scratchFolder } from '../test/support/processes.ts';
import { sum, tableOf } from './figures.ts';
import { MB } from './gauges.ts';

const TOP = 20;
const folder = scratchFolder();
let saved = 0;

/** The environment of a server that can be profiled. */
export const PROFILABLE = { NODE_OPTIONS: `--import=${import.meta.resolve('./profiler.js')}`, BENCH_PROFILES: folder };

/** Starts the profiler, or stops it and returns the profile. */
export function toggleProfiler({ pid }: { pid: number }): Promise<Profiler.Profile> {
  return ask(pid, 'SIGUSR2');
}

/** What is left after a full collection. Resident memory says as much about when V8 last collected as about what is held. */
export async function liveMbOf({ pid }: { pid: number }): Promise<number> {
  const { heapUsed, external } = await ask<NodeJS.MemoryUsage>(pid, 'SIGURG');
  return (heapUsed + external) / MB;
}

async function ask<Answer>(pid: number, signal: NodeJS.Signals): Promise<Answer> {
  const file = join(folder, String(pid));
  process.kill(pid, signal);
  await until(() => existsSync(file));
  const answer = JSON.parse(readFileSync(file, 'utf8'));
  rmSync(file);
  return answer;
}

/** The main thread's busy samples, summed by what `keyOf` says of each stack, which begins with its innermost frame. */
export function sharesOf(
  { nodes }: Profiler.Profile,
  keyOf: (stack: Runtime.CallFrame[]) => string,
): Map<string, number> {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const hits = new Map<string, number>();
  const visit = ({ callFrame, hitCount = 0, children = [] }: Profiler.ProfileNode, callers: Runtime.CallFrame[]) => {
    const stack = [callFrame, ...callers];
    const key = keyOf(stack);
    if (callFrame.functionName !== '(idle)') hits.set(key, (hits.get(key) ?? 0) + hitCount);
    for (const id of children) visit(byId.get(id)!, stack);
  };
  visit(nodes[0], []);
  const total = sum([...hits.values()]);
  return new Map([...hits].map(([key, count]) => [key, count / total]));
}

export function saveProfile(profile: Profiler.Profile, directory: string, name: string): void {
  const file = join(directory, `${++saved}-${name}.cpuprofile`);
  mkdirSync(directory, { recursive: true });
  writeFileSync(file, JSON.stringify(profile));
  const shares = sharesOf(profile, ([{ functionName, url, lineNumber }]) => {
    return `${functionName} ${url && `${url.replace(/.*\/(dist|node_modules)\/(?=.*\/)/, '')}:${lineNumber + 1}`}`;
  });
  const top = [...shares].sort(([, a], [, b]) => b - a).slice(0, TOP);
  console.error(`\n${file}\n${tableOf(top.map(([where, share]) => ({ 'self %': (share * 100).toFixed(1), where })))}`);
}
