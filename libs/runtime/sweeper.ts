import type { Logger } from '#platform/logger';
import type { SystemStore } from '#store/system-store';
import type { Drivers } from './driving/drivers.ts';
import type { Feeds } from './live/feeds.ts';
import type { Pauses } from './pauses.ts';
import type { Scheduler } from './scheduler.ts';
import type { Tasks } from './tasks/tasks.ts';
import { logTrouble, Ticker } from './ticker.ts';

interface SweeperServices {
  system: SystemStore;
  drivers: Drivers;
  feeds: Feeds;
  pauses: Pauses;
  scheduler: Scheduler;
  tasks: Tasks;
  logger: Logger;
  leaseSeconds: number;
}

const INTERVAL_MS = 250;

/** Finds in Postgres whatever is due and has nobody at work on it. This is why queues and the bus may lose things. */
export class Sweeper {
  private readonly ticker: Ticker;
  private resumeAt = 0;

  constructor(private readonly services: SweeperServices) {
    this.ticker = new Ticker('sweeping', () => this.sweep(), services.logger);
  }

  start(): void {
    this.ticker.start(INTERVAL_MS);
  }

  stop(): Promise<void> {
    return this.ticker.stop();
  }

  private async sweep(): Promise<void> {
    const { system, drivers, feeds, pauses, tasks, logger, leaseSeconds } = this.services;
    const due = await system.due().catch((error: unknown) => {
      // Nobody could renew during an outage, so living holders get the time to do so before their work is taken.
      this.resumeAt = performance.now() + INTERVAL_MS + (leaseSeconds * 1000) / 2;
      throw error;
    });
    if (performance.now() < this.resumeAt) return;
    if (due.hasSchedules) this.services.scheduler.offer();
    if (due.hasTasks) tasks.onWork?.();
    for (const tenant of due.tenantsWithTasks) tasks.offer(tenant);
    await Promise.all(
      due.sessions.filter((session) => !feeds.isWrittenHere(session)).map((session) => drivers.wake(session)),
    );
    const report = (err: unknown): void => logTrouble(logger, err, 'a timer failed');
    for (const { session, id } of due.detachingTasks) await tasks.detach(session, id).catch(report);
    for (const pause of due.expiredPauses) await pauses.expire(pause).catch(report);
  }
}
