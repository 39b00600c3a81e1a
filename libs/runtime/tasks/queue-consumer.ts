import type { Logger } from '#platform/logger';
import type { OpenWorker, TaskJob, TaskQueue } from './task-queue.ts';

interface Consumption {
  process: (job: TaskJob) => Promise<void>;
  concurrency: number;
  lockSeconds: number;
}

/** Takes a queue's jobs from the first sign of work on, so that a process without any never loads BullMQ. */
export class QueueConsumer {
  private worker: Promise<OpenWorker> | undefined;
  private opened: OpenWorker | undefined;
  private isStopped = false;

  constructor(
    private readonly queue: TaskQueue,
    private readonly consumption: Consumption,
    private readonly logger: Logger,
  ) {}

  /** If the queue does not open, the next call tries again. */
  open(): void {
    if (this.worker || this.isStopped) return;
    const { process, concurrency, lockSeconds } = this.consumption;
    this.worker = this.queue.consume(process, concurrency, lockSeconds);
    this.worker.then(
      (worker) => (this.isStopped ? worker.close() : void (this.opened = worker)),
      (err: unknown) => {
        this.worker = undefined;
        this.logger.warn({ err }, 'the queue did not open');
      },
    );
  }

  /** Takes no more jobs, and leaves those under way alone. */
  async pause(): Promise<void> {
    this.isStopped = true;
    await this.opened?.pause();
  }

  /** It does not wait for a worker that is still connecting. */
  async close(): Promise<void> {
    this.isStopped = true;
    await this.opened?.close();
  }
}
