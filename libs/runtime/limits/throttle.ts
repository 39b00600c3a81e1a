import { KeelsonError } from '#core';
import type { Config } from '#platform/config/config';
import type { Logger } from '#platform/logger';
import type { Session } from '#store/session';
import type { Principal } from '../access.ts';
import type { Bus } from '../bus/bus.ts';
import type { Leases } from '../leases.ts';
import { Ticker } from '../ticker.ts';
import { count } from '#platform/tally';
import type { Budgets } from './budgets.ts';
import { Rates } from './rates.ts';
import { assertActive, type TenantSource } from './suspension.ts';

interface ThrottleServices {
  limits: Config['limits'];
  tenants: TenantSource;
  budgets: Budgets;
  leases: Leases;
  bus: Bus;
  logger: Logger;
}

const TELL_MS = 250;
/** A process that has said nothing for this long has no runs, or has died. */
const SILENCE_MS = 2000;

/** Refuses the requests and runs that are beyond a tenant's limits, counting those of all processes. */
export class Throttle {
  private readonly rates: Rates;
  private readonly ticker: Ticker;
  /** By tenant: runs that were let in, and hold no lease yet. */
  private readonly starting = new Map<string, number>();
  private readonly elsewhere = new Map<string, { runs: Map<string, number>; heardAt: number }>();
  private hadRuns = false;

  constructor(private readonly services: ThrottleServices) {
    this.rates = new Rates(services.limits);
    this.ticker = new Ticker('sharing the load', async () => this.tell(), services.logger);
    services.bus.on('load', ({ from, requests, runs }) => {
      if (from === services.bus.processId) return;
      this.rates.hear(requests);
      this.elsewhere.set(from, { runs: new Map(runs), heardAt: performance.now() });
    });
  }

  start(): void {
    this.ticker.start(TELL_MS);
  }

  stop(): Promise<void> {
    return this.ticker.stop();
  }

  /** Throws `rate_limited`. */
  async request(caller: Principal): Promise<void> {
    this.rates.take(await this.services.tenants.get(caller.tenant), caller.kind === 'key' ? undefined : caller.userId);
  }

  /** Throws `rate_limited`. `route` begins with "/", as no tenant's id does. */
  publicRequest(route: string): void {
    this.rates.takePublic(route);
  }

  /** Throws if no run may begin. Otherwise call the result once the run has its lease, or will get none. */
  async run(caller: Principal, session: Pick<Session, 'tenant' | 'userId'>): Promise<() => void> {
    const { tenants, budgets, limits, leases } = this.services;
    const tenant = await tenants.get(session.tenant);
    assertActive(tenant);
    await budgets.assertNotSpent(tenant, session.userId);
    const { id } = tenant;
    const limit = tenant.limits.liveRuns ?? limits.live_runs;
    let live = (leases.sessions.get(id) ?? 0) + (this.starting.get(id) ?? 0);
    for (const { runs } of this.elsewhere.values()) live += runs.get(id) ?? 0;
    // An agent tool's run is part of one that was let in.
    if (live >= limit && caller.kind !== 'delegate')
      throw new KeelsonError('too_many_runs', `The tenant may have ${limit} runs at work at once. Try again shortly.`);
    count(this.starting, id, 1);
    return () => count(this.starting, id, -1);
  }

  private tell(): void {
    const { bus, leases } = this.services;
    for (const [process, { heardAt }] of this.elsewhere)
      if (performance.now() - heardAt > SILENCE_MS) this.elsewhere.delete(process);
    const [requests, runs] = [this.rates.news(), [...leases.sessions]];
    if (requests.length > 0 || runs.length > 0 || this.hadRuns)
      bus.broadcast({ type: 'load', from: bus.processId, requests, runs });
    this.hadRuns = runs.length > 0;
  }
}
