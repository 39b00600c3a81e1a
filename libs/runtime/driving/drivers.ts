import type { StoredEvent } from '#core';
import type { Claim, Opening } from '#store/journal/journal';
import type { Session } from '#store/session';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Bus } from '../bus/bus.ts';
import type { Leases } from '../leases.ts';
import { persist } from '../persistence.ts';
import { logTrouble } from '../ticker.ts';
import { Workload } from '../workload.ts';
import type { DriverServices } from './driver-services.ts';
import { Driver } from './driver.ts';
import { Fenced } from './writer.ts';

/** How long a stopping process waits for its last commits, in case Postgres is away. */
const LAST_COMMITS_MS = 2000;

/** The sessions that this process holds. */
export class Drivers {
  isDraining = false;
  private readonly byToken = new Map<string, Driver>();
  private readonly workload = new Workload();

  constructor(
    private readonly services: DriverServices,
    private readonly leases: Leases,
    bus: Bus,
  ) {
    bus.on('poke', ({ token }) => this.byToken.get(token)?.poke());
  }

  /** Takes a session that is due, unless another process is quicker. Resolves when that is decided. */
  async wake(session: Session, lostToken?: string): Promise<void> {
    const { store, logger } = this.services;
    const token = this.leases.newToken();
    const claiming = async (): Promise<void> => {
      const claim = await persist(
        () => store.journal.claim(session, token, lostToken),
        () => !this.isDraining,
      );
      if (claim) this.drive(session, claim, []);
    };
    if (!this.isDraining)
      await this.workload.add(claiming().catch((err: unknown) => logTrouble(logger, err, 'claiming a session failed')));
  }

  drive(session: Session, claim: Claim, opening: Opening): void {
    const events = opening.map((event, i) => ({ ...event, seq: claim.seq + 1 + i }) as StoredEvent);
    void this.workload.add(this.hold(session, claim, events));
  }

  /** Lets each run reach a step boundary within the grace period, and hands it over. */
  async drain(graceMs: number): Promise<void> {
    this.isDraining = true;
    for (const driver of this.byToken.values()) driver.yieldSoon();
    await this.workload.idle(graceMs);
    for (const driver of this.byToken.values()) driver.cutShort();
    await this.workload.idle(LAST_COMMITS_MS);
    for (const driver of this.byToken.values()) driver.abandon();
  }

  private async hold(session: Session, claim: Claim, opening: StoredEvent[]): Promise<void> {
    const { store, feeds, logger } = this.services;
    const { token, history } = claim;
    const feed = feeds.attach(session, token, claim.seq);
    let driver: Driver | undefined;
    this.leases.hold(
      { kind: 'session', tenant: session.tenant, id: session.key, token },
      { renewed: (inbox) => driver?.poke(inbox), lost: () => driver?.lose() },
    );
    let isLost = false;
    try {
      // A follower may be further behind than any prompt.
      if (feed.seq < history.from) Object.assign(history, { from: feed.seq, events: [], chars: 0 });
      const mayHaveMissedPoke = history.from + history.events.length < claim.seq;
      // Even with nothing to read, this lets the starter's follower join before the opening is published.
      await store.journal.complete(session, history, claim.seq);
      driver = new Driver(session, claim, opening, feed, this.services);
      if (this.isDraining) driver.yieldSoon();
      this.byToken.set(token, driver);
      if (mayHaveMissedPoke) driver.poke();
      await driver.drive();
      store.journal.remember(session, history, driver.past.floor ?? 0);
    } catch (error) {
      isLost = true;
      driver?.abandon();
      const fault = error instanceof Fenced ? error.cause : error;
      logger.warn({ tenant: session.tenant, sessionId: session.id, err: fault ?? error }, 'dropped a session');
      // A fault that stays must not become a busy loop.
      if (fault) await sleep(500);
    } finally {
      this.byToken.delete(token);
      this.leases.drop(token);
      feeds.detach(feed, token);
    }
    if (isLost) await this.wake(session, token);
  }
}
