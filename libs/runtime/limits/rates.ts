import { KeelsonError } from '#core';
import type { TenantRecord } from '#core/api/tenants';
import type { Config } from '#platform/config/config';
import { LRUCache } from 'lru-cache';

const MAX_BUCKETS = 200_000;
const PUBLIC_PER_SECOND = 50;

interface Rule {
  bucket: string;
  limit: number;
  period: 'minute' | 'second';
  whose: 'tenant' | 'user' | 'public';
}

const PERIOD_MS = { minute: 60_000, second: 1000 };

/**
 * Token buckets, each kept as the time at which it is full again. A process decides alone and then tells the others
 * what it took, so a request costs no round trip.
 */
export class Rates {
  private readonly fullAt = new LRUCache<string, number>({ maxSize: MAX_BUCKETS, sizeCalculation: (): number => 1 });
  private untold = new Map<string, number>();

  constructor(private readonly defaults: Config['limits']) {}

  /** A request that is refused takes nothing, so one user cannot use up the tenant's share by asking. */
  take({ id, limits }: TenantRecord, userId: string | undefined): void {
    const perMinute = limits.requestsPerMinute ?? this.defaults.requests_per_minute;
    const rules: Rule[] = [{ bucket: id, limit: perMinute, period: 'minute', whose: 'tenant' }];
    if (limits.requestsPerSecond)
      rules.push({ bucket: `${id}/`, limit: limits.requestsPerSecond, period: 'second', whose: 'tenant' });
    if (userId !== undefined) {
      const limit = limits.userRequestsPerMinute ?? this.defaults.user_requests_per_minute;
      rules.push({ bucket: `${id}/${userId}`, limit, period: 'minute', whose: 'user' });
    }
    const now = performance.now();
    for (const rule of rules) this.assertRoom(rule, now);
    for (const { bucket, limit, period } of rules) {
      const ms = PERIOD_MS[period] / limit;
      this.drain(bucket, ms, now);
      this.untold.set(bucket, (this.untold.get(bucket) ?? 0) + ms);
    }
  }

  /** For a route that reads the database for anyone. It guards this process's connections, so the others are not told. */
  takePublic(route: string): void {
    const now = performance.now();
    this.assertRoom({ bucket: route, limit: PUBLIC_PER_SECOND, period: 'second', whose: 'public' }, now);
    this.drain(route, PERIOD_MS.second / PUBLIC_PER_SECOND, now);
  }

  /** What was taken here since the last call, as milliseconds of each bucket's refilling. */
  news(): [string, number][] {
    const news = [...this.untold];
    this.untold = new Map();
    return news;
  }

  hear(news: readonly [string, number][]): void {
    const now = performance.now();
    for (const [bucket, ms] of news) this.drain(bucket, ms, now);
  }

  private assertRoom(rule: Rule, now: number): void {
    const span = PERIOD_MS[rule.period];
    const waitMs = Math.max(0, (this.fullAt.get(rule.bucket) ?? 0) - now) + span / rule.limit - span;
    if (waitMs > 0) throw refusal(rule, waitMs);
  }

  private drain(bucket: string, ms: number, now: number): void {
    this.fullAt.set(bucket, Math.max(this.fullAt.get(bucket) ?? 0, now) + ms);
  }
}

function refusal({ limit, period, whose }: Rule, waitMs: number): KeelsonError {
  const retryAfterSeconds = Math.ceil(waitMs / 1000);
  return new KeelsonError(
    'rate_limited',
    `The ${whose} may make ${limit} requests a ${period}. Try again in ${retryAfterSeconds} s.`,
    { details: { scope: whose, retryAfterSeconds } },
  );
}
