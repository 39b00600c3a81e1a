import type { Logger } from '#platform/logger';
import type { Held, LeaseStore } from '#store/sessions/lease-store';
import type { Bus } from './bus/bus.ts';
import { count } from '#platform/tally';
import { Ticker } from './ticker.ts';

export interface LeaseHolder {
  /** With the session's inbox counter, in case a poke was lost. */
  renewed?(inbox: number): void;
  lost(): void;
}

/** Why work is aborted here when it is to go on elsewhere. */
export const LET_GO = new Error('This process has let the work go.');

export const RENEWALS_PER_LEASE = 4;

export function processOf(token: string): string {
  return token.slice(0, token.indexOf('.'));
}

/** The sessions and tasks that this process holds. */
export class Leases {
  /** How many of each tenant. */
  readonly sessions = new Map<string, number>();
  private readonly held = new Map<string, { lease: Held; holder: LeaseHolder }>();
  private readonly ticker: Ticker;
  private issued = 0;

  constructor(
    private readonly store: LeaseStore,
    private readonly bus: Bus,
    readonly seconds: number,
    logger: Logger,
  ) {
    this.ticker = new Ticker('renewing leases', () => this.renew(), logger);
  }

  start(): void {
    this.ticker.start((this.seconds * 1000) / RENEWALS_PER_LEASE);
  }

  /** Never issued before, by any process. It names this one, so that others know whom to tell. */
  newToken(): string {
    return `${this.bus.processId}.${++this.issued}`;
  }

  hold(lease: Held, holder: LeaseHolder): void {
    this.held.set(lease.token, { lease, holder });
    if (lease.kind === 'session') count(this.sessions, lease.tenant, 1);
  }

  drop(token: string): void {
    const lease = this.held.get(token)?.lease;
    if (lease?.kind === 'session') count(this.sessions, lease.tenant, -1);
    this.held.delete(token);
  }

  async close(): Promise<void> {
    await this.ticker.stop();
    await this.store.close();
  }

  private async renew(): Promise<void> {
    const leases = [...this.held.values()].map(({ lease }) => lease);
    if (leases.length === 0) return;
    const kept = await this.store.renew(leases, this.seconds);
    for (const { token } of leases) {
      const holder = this.held.get(token)?.holder;
      const inbox = kept.get(token);
      if (inbox === undefined) holder?.lost();
      else holder?.renewed?.(inbox);
    }
  }
}
