// What processes and databases use. It reads /proc, so it needs Linux.
import { readdirSync, readFileSync } from 'node:fs';
import { query } from '../test/support/services.ts';
import { sum } from './figures.ts';

export const MB = 2 ** 20;
const TICK_MS = 10;

interface Process {
  pid: number;
}

/** Of the processes and their children, living or ended. */
export function cpuMsOf(processes: Process[]): number {
  const pids = processes.flatMap(({ pid }) => [pid, ...(read(pid, `task/${pid}/children`).match(/\d+/g) ?? [])]);
  return sum(pids.flatMap(ticksOf)) * TICK_MS;
}

/** utime, stime, cutime and cstime. The name before them may hold spaces. */
function ticksOf(pid: number | string): number[] {
  const stat = read(pid, 'stat');
  return stat
    .slice(stat.lastIndexOf(')') + 2)
    .split(' ')
    .slice(11, 15)
    .map(Number);
}

/** Resident memory. */
export function memoryMbOf(processes: Process[]): number {
  return sum(processes.map(({ pid }) => Number(/VmRSS:\s*(\d+)/.exec(read(pid, 'status'))?.[1] ?? 0))) / 1024;
}

/** Sockets too. */
export function openFilesOf({ pid }: Process): number {
  return readdirSync(`/proc/${pid}/fd`).length;
}

function read(pid: number | string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    // The process ended just now.
    return '';
  }
}

/** Of each table, with its indexes. */
export async function tableBytes(databaseUrl: string): Promise<Map<string, number>> {
  const sql = `SELECT relid::regclass::text AS name, pg_total_relation_size(relid) AS bytes FROM pg_stat_user_tables`;
  return new Map((await query(databaseUrl, sql)).map(({ name, bytes }) => [name, Number(bytes)]));
}
