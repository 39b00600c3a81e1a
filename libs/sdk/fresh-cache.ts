import { LRUCache } from 'lru-cache';

const FRESH_MS = 1000;

/** Keeps what other processes may change for at most a second. Callers share one load, and a failure is not kept. */
export class FreshCache<Value> {
  private readonly entries: LRUCache<string, Promise<Value>>;

  constructor(max: number, freshMs = FRESH_MS) {
    // Without a resolution, the cache sets a timer to remember the time.
    this.entries = new LRUCache({ max, ttl: freshMs, ttlResolution: 0 });
  }

  get(key: string, load: () => Promise<Value>): Promise<Value> {
    return this.entries.get(key) ?? this.put(key, load());
  }

  put(key: string, value: Promise<Value>): Promise<Value> {
    this.entries.set(key, value);
    value.catch(() => this.entries.peek(key) === value && this.entries.delete(key));
    return value;
  }

  forget(prefix: string): void {
    const stale = [...this.entries.keys()].filter((key) => key.startsWith(prefix));
    for (const key of stale) this.entries.delete(key);
  }
}
