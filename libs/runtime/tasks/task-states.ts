import { applyDelta, type JsonObject, notFound } from '#core';
import { charsOf } from '#engine/json-size';
import type { Session } from '#store/session';
import type { Store } from '#store/store';
import type { ClaimedTask } from '#store/tasks';
import { LRUCache } from 'lru-cache';

const CACHED_CHARS = 16 * 1024 * 1024;

/** The tasks of a map all see the state that holds its list. The first stores it, and a worker reads it once. */
export class TaskStates {
  private readonly shared = new LRUCache<string, JsonObject, () => Promise<JsonObject>>({
    maxSize: CACHED_CHARS,
    sizeCalculation: charsOf,
    ttl: 60_000,
    ttlAutopurge: true,
    ignoreFetchAbort: true,
    fetchMethod: (_key, _stale, { context }): Promise<JsonObject> => context(),
  });

  constructor(private readonly store: Store) {}

  /** The state as the task's call saw it. */
  async of({ session, spec: { state, changes } }: ClaimedTask): Promise<JsonObject> {
    const base = typeof state === 'string' ? await this.storedBy(session, state) : state;
    return changes.reduce((before, delta) => applyDelta(before, delta), base);
  }

  private storedBy(session: Session, id: string): Promise<JsonObject> {
    const read = async (): Promise<JsonObject> => {
      const task = await this.store.of(session.tenant).tasks.find(session, id);
      if (!task) throw notFound('task', id);
      return task.spec.state as JsonObject;
    };
    return this.shared.forceFetch(`${session.tenant}/${id}`, { context: read });
  }
}
