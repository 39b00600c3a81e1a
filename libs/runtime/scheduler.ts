import type { Logger } from '#platform/logger';
import type { DueSchedules } from '#store/automation/schedules';
import { QueueConsumer } from './tasks/queue-consumer.ts';
import type { TaskJob, TaskQueue } from './tasks/task-queue.ts';
import { logTrouble } from './ticker.ts';

interface SchedulerServices {
  due: DueSchedules;
  /** A queue of its own, so that a tick does not wait behind long tools. */
  queue: TaskQueue;
  leaseSeconds: number;
  logger: Logger;
}

/** Deals with a schedule's tick, if one is due. It may be called more than once for a tick. */
type Fire = (tenant: string, id: string) => Promise<void>;

const OFFERED_AT_ONCE = 100;
const CONCURRENCY = 8;

/**
 * Takes due schedules through the queue. A job only says that a row is due, and an offer that comes to nothing lapses and
 * is made again.
 */
export class Scheduler {
  private readonly consumer: QueueConsumer;
  private readonly firings = new Set<Promise<void>>();
  private fire: Fire | undefined;
  private isOffering = false;
  private isStopped = false;

  constructor(private readonly services: SchedulerServices) {
    const { queue, leaseSeconds: lockSeconds, logger } = services;
    const process = (job: TaskJob): Promise<void> => this.process(job);
    this.consumer = new QueueConsumer(queue, { process, concurrency: CONCURRENCY, lockSeconds }, logger);
  }

  serve(fire: Fire): void {
    this.fire = fire;
  }

  /** Returns at once, so that a queue that is away does not hold up the sweep. */
  offer(): void {
    if (this.isOffering) return;
    this.isOffering = true;
    void this.offerDue()
      .catch((err: unknown) => logTrouble(this.services.logger, err, 'offering schedules failed'))
      .finally(() => (this.isOffering = false));
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    void this.consumer.close().catch(() => {});
    await Promise.all(this.firings);
  }

  private async offerDue(): Promise<void> {
    const { due, queue, leaseSeconds } = this.services;
    const offers = await due.offer(OFFERED_AT_ONCE, leaseSeconds);
    if (offers.length === 0 || this.isStopped) return;
    this.consumer.open();
    await Promise.all(
      [...Map.groupBy(offers, ({ tenant }) => tenant)].map(([tenant, own]) =>
        queue.add(
          tenant,
          own.map(({ id, lapsesAt }) => ({ id, attempts: lapsesAt })),
        ),
      ),
    );
  }

  private async process({ tenant, id }: TaskJob): Promise<void> {
    if (this.isStopped || !this.fire) return;
    const firing = this.fire(tenant, id).catch((err: unknown) =>
      logTrouble(this.services.logger, err, 'a tick failed'),
    );
    this.firings.add(firing);
    await firing;
    this.firings.delete(firing);
  }
}
