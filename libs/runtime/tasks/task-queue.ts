import type { Logger } from '#platform/logger';
import { connectionOptions } from '#store/database';
import type { BackendFactory, Queue, QueueOptions } from 'bullmq';

/** A job only says that a task is due. The task itself is a row. */
export interface TaskJob {
  tenant: string;
  id: string;
}

export type QueueLocation = { redisUrl: string; prefix: string } | { databaseUrl: string };

export interface OpenWorker {
  pause(): Promise<void>;
  close(): Promise<void>;
}

export const TASK_QUEUE = 'tasks';

const ANSWER_MS = 10_000;

/**
 * BullMQ names its schema in the connection's `options`, which `pg` drops if the URL has some of its own. And since a
 * job that is lost is offered again, no commit of the queue's need wait for the disk.
 */
const SESSION = 'SET search_path = bullmq; SET synchronous_commit = off';

/** BullMQ, on Redis or on Postgres. */
export class TaskQueue {
  private producer: Promise<Queue<TaskJob>> | undefined;

  constructor(
    readonly location: QueueLocation,
    private readonly logger: Logger,
    private readonly name: string = TASK_QUEUE,
  ) {}

  async add(tenant: string, tasks: readonly { id: string; attempts: number }[]): Promise<void> {
    const producer = (this.producer ??= this.openProducer());
    try {
      // Not `addBulk`, which on Postgres creates and drops two tables for each call. The id makes a second offer a no-op.
      const adding = producer.then((queue) =>
        Promise.all(tasks.map((task) => queue.add(this.name, { tenant, id: task.id }, { jobId: jobIdOf(task) }))),
      );
      await inTime(adding);
    } catch (err) {
      // BullMQ remembers a connection that failed to open. The offers lapse, and are made again.
      this.logger.warn({ err }, 'the queue did not take a job');
      if (this.producer === producer) void this.close();
    }
  }

  /** For tasks whose rows are gone. A job that stays finds no row, and is dropped by the worker that takes it. */
  async withdraw(tasks: readonly { id: string; attempts: number }[]): Promise<void> {
    try {
      const queue = await inTime((this.producer ??= this.openProducer()));
      for (const task of tasks) await inTime(queue.remove(jobIdOf(task)));
    } catch (err) {
      this.logger.debug({ err }, 'the queue did not give back a job');
    }
  }

  async consume(
    process: (job: TaskJob) => Promise<void>,
    concurrency: number,
    lockSeconds: number,
  ): Promise<OpenWorker> {
    const { Worker } = await import('bullmq');
    const lockDuration = Math.ceil(lockSeconds * 1000);
    const [options, backend] = await this.connect({ maxRetriesPerRequest: null });
    const worker = new Worker<TaskJob>(
      this.name,
      (job) => process(job.data),
      { ...options, concurrency, lockDuration, stalledInterval: lockDuration, runRetryDelay: 250 },
      backend,
    );
    worker.on('error', (err) => this.logger.debug({ err }, 'the queue worker had trouble'));
    await worker.waitUntilReady().catch(async (error: unknown) => {
      await worker.close(true);
      throw error;
    });
    return { pause: () => worker.pause(true), close: () => worker.close(true) };
  }

  async close(): Promise<void> {
    const { producer } = this;
    this.producer = undefined;
    await producer?.then((queue) => queue.close()).catch(() => {});
  }

  private async openProducer(): Promise<Queue<TaskJob>> {
    const { Queue } = await import('bullmq');
    const [options, backend] = await this.connect({ maxRetriesPerRequest: 1 });
    const queue = new Queue<TaskJob>(
      this.name,
      { ...options, defaultJobOptions: { removeOnComplete: true, removeOnFail: true } },
      backend,
    );
    return queue.on('error', (err) => this.logger.debug({ err }, 'the queue had trouble'));
  }

  /** BullMQ's types follow the backend, which here is known only at run time. */
  private async connect(redis: {
    maxRetriesPerRequest: number | null;
  }): Promise<[QueueOptions, BackendFactory<never, QueueOptions['connection']>]> {
    const { createPostgresBackend, createRedisBackend } = await import('bullmq');
    const { location } = this;
    if ('redisUrl' in location) {
      const connection = { url: location.redisUrl, retryStrategy: (): number => 250, ...redis };
      return [{ connection, prefix: location.prefix }, createRedisBackend as never];
    }
    const onConnect = (client: { query(text: string): Promise<unknown> }): Promise<unknown> => client.query(SESSION);
    const connection = { ...connectionOptions(location.databaseUrl), max: 4, onConnect };
    return [{ connection: connection as never }, createPostgresBackend as never];
  }
}

function jobIdOf({ id, attempts }: { id: string; attempts: number }): string {
  return `${id}-${attempts}`;
}

/** BullMQ waits without end for a Redis that it has never reached, and never settles a call on a queue that is closing. */
function inTime<Result>(work: Promise<Result>): Promise<Result> {
  const late = Promise.withResolvers<never>();
  const timer = setTimeout(() => late.reject(new Error('The queue did not answer in time.')), ANSWER_MS).unref();
  return Promise.race([work, late.promise]).finally(() => clearTimeout(timer));
}
