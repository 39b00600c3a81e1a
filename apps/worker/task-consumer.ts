import { Inject, Injectable, type OnApplicationBootstrap, type OnApplicationShutdown } from '@nestjs/common';
import type { Config } from '#platform/config/config';
import { type Logger, moduleLogger } from '#platform/logger';
import { QueueConsumer, TaskProcessor, TaskQueue, Tasks } from '#sdk/service-parts';
import { CONFIG, LOGGER } from '../process/service.module.ts';

/** The BullMQ processor for long tools. */
@Injectable()
export class TaskConsumer implements OnApplicationBootstrap, OnApplicationShutdown {
  private readonly consumer: QueueConsumer;

  constructor(
    queue: TaskQueue,
    processor: TaskProcessor,
    private readonly tasks: Tasks,
    @Inject(CONFIG) { runtime }: Config,
    @Inject(LOGGER) logger: Logger,
  ) {
    this.consumer = new QueueConsumer(
      queue,
      {
        process: (job): Promise<void> => processor.process(job),
        concurrency: runtime.worker_concurrency,
        lockSeconds: runtime.lease_seconds,
      },
      moduleLogger(logger, 'queue'),
    );
  }

  onApplicationBootstrap(): void {
    this.tasks.onWork = (): void => this.consumer.open();
  }

  pause(): Promise<void> {
    return this.consumer.pause();
  }

  onApplicationShutdown(): Promise<void> {
    return this.consumer.close();
  }
}
