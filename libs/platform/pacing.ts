import { LRUCache } from 'lru-cache';
import { Pacer } from '#core/pacer';

const pacers = new LRUCache<string, Pacer>({ max: 1000, memoMethod: () => new Pacer() });

/** One pacer for all of a tenant's agents and runs, so that more of them take no longer a stretch of the thread. */
export function paced<Result>(tenant: string, work: () => Result | Promise<Result>): Promise<Result> {
  return pacers.memo(tenant).pace(work) as Promise<Result>;
}
