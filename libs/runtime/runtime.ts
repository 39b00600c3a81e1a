import type { Config } from '#platform/config/config';
import type { Logger } from '#platform/logger';
import { LeaseStore } from '#store/sessions/lease-store';
import type { Store } from '#store/store';
import type { SystemStore } from '#store/system-store';
import type { Bus } from './bus/bus.ts';
import type { AgentCatalog } from './catalog.ts';
import { Drivers } from './driving/drivers.ts';
import { JANITOR_INTERVAL_MS, newJanitor } from './janitor.ts';
import { Leases } from './leases.ts';
import type { Budgets } from './limits/budgets.ts';
import { stopWork, type TenantSource } from './limits/suspension.ts';
import { Throttle } from './limits/throttle.ts';
import { Feeds } from './live/feeds.ts';
import type { Outbox } from './outbox.ts';
import { Pauses } from './pauses.ts';
import { PostOffice } from './post-office.ts';
import { Runner, shuttingDown } from './runner.ts';
import { Runs } from './runs.ts';
import type { Scheduler } from './scheduler.ts';
import { SessionEvents } from './session-events.ts';
import type { SessionFiles } from './session-files.ts';
import { SessionForks } from './session-forks.ts';
import { SessionRemoval } from './session-removal.ts';
import { Sessions } from './sessions.ts';
import { Sweeper } from './sweeper.ts';
import { TaskProcessor } from './tasks/task-processor.ts';
import type { TaskQueue } from './tasks/task-queue.ts';
import { Tasks } from './tasks/tasks.ts';
import type { Ticker } from './ticker.ts';

export interface RuntimeParts {
  config: Pick<Config, 'runtime' | 'limits'>;
  databaseUrl: string;
  store: Store;
  system: SystemStore;
  catalog: AgentCatalog;
  tenants: TenantSource;
  budgets: Budgets;
  files: SessionFiles;
  bus: Bus;
  queue: TaskQueue;
  scheduler: Scheduler;
  outbox: Outbox;
  logger: Logger;
}

/** Everything in one process that runs agents. Any number of these may share a database. */
export class Runtime {
  readonly sessions: Sessions;
  readonly events: SessionEvents;
  readonly forks: SessionForks;
  readonly removal: SessionRemoval;
  readonly runner: Runner;
  readonly runs: Runs;
  readonly pauses: Pauses;
  readonly tasks: Tasks;
  readonly processor: TaskProcessor;
  readonly outbox: Outbox;
  readonly scheduler: Scheduler;
  readonly throttle: Throttle;
  private readonly budgets: Budgets;
  private readonly store: Store;
  private readonly feeds: Feeds;
  private readonly leases: Leases;
  private readonly drivers: Drivers;
  private readonly sweeper: Sweeper;
  private readonly janitor: Ticker;

  constructor(parts: RuntimeParts) {
    const { config, databaseUrl, store, system, catalog, tenants, budgets } = parts;
    const { files, bus, queue, scheduler, outbox, logger } = parts;
    this.outbox = outbox;
    this.scheduler = scheduler;
    this.budgets = budgets;
    this.store = store;
    const { limits, runtime } = config;
    const leaseSeconds = runtime.lease_seconds;
    const feeds = (this.feeds = new Feeds(store.journal, system, bus, logger));
    const leases = (this.leases = new Leases(new LeaseStore(databaseUrl), bus, leaseSeconds, logger));
    const office = new PostOffice(store.inbox, bus, (session) => void this.drivers.wake(session));
    const tasks = (this.tasks = new Tasks({
      store,
      queue,
      office,
      bus,
      logger,
      leaseSeconds,
      share: limits.tasks_per_tenant,
    }));
    const runLimits = { modelCalls: limits.model_calls_per_run, takeovers: runtime.max_takeovers };
    const drivers = (this.drivers = new Drivers(
      { store, feeds, catalog, tasks, logger, limits: runLimits },
      leases,
      bus,
    ));
    const sessions = (this.sessions = new Sessions({ store, catalog }));
    this.events = new SessionEvents({ sessions, store, catalog, feeds, office });
    this.removal = new SessionRemoval({ sessions, store, office, tasks, files });
    this.forks = new SessionForks({ sessions, removal: this.removal, store, catalog, files });
    const runs = (this.runs = new Runs(store, feeds, office));
    const pauses = (this.pauses = new Pauses(store, catalog, runs, office));
    const throttle = (this.throttle = new Throttle({ limits, tenants, budgets, leases, bus, logger }));
    this.runner = new Runner({
      store,
      catalog,
      sessions,
      runs,
      drivers,
      leases,
      office,
      throttle,
      maxQueued: limits.queued_messages,
    });
    this.processor = new TaskProcessor({ store, tasks, catalog, leases, feeds, bus, logger });
    this.janitor = newJanitor(store, system, files, logger);
    this.sweeper = new Sweeper({ system, scheduler, drivers, feeds, pauses, tasks, logger, leaseSeconds });
  }

  get isDraining(): boolean {
    return this.drivers.isDraining;
  }

  start(): void {
    this.leases.start();
    this.feeds.start();
    this.sweeper.start();
    this.janitor.start(JANITOR_INTERVAL_MS);
    this.outbox.start();
    this.throttle.start();
    this.budgets.start();
  }

  stopWorkOf(tenant: string): Promise<void> {
    return stopWork(tenant, this.store, this);
  }

  /** Takes no new work, hands over what it has, and then ends the streams that are still open. */
  async drain(graceMs: number): Promise<void> {
    await Promise.all([
      this.drivers.drain(graceMs),
      this.processor.drain(graceMs),
      this.sweeper.stop(),
      this.scheduler.stop(),
      this.janitor.stop(),
    ]);
    await Promise.all([this.outbox.stop(), this.throttle.stop(), this.budgets.close()]);
    await this.feeds.close(shuttingDown());
    await this.leases.close();
  }
}
