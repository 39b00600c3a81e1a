import type { Config } from '#platform/config/config';
import { type Logger, moduleLogger } from '#platform/logger';
import { Bus } from '#runtime/bus/bus';
import { TaskQueue } from '#runtime/tasks/task-queue';
import { Notifications } from '#store/postgres/notifications';
import type { Storage } from './storage.ts';

/** How processes prompt each other: through Redis if there is one, and otherwise through Postgres. */
export interface Messaging {
  bus: Bus;
  queue: TaskQueue;
  scheduleQueue: TaskQueue;
  probes: { redis?: () => Promise<void> };
}

export async function openMessaging(
  opened: AsyncDisposableStack,
  { redis: { url: redisUrl } }: Config,
  logger: Logger,
  { location: { directUrl }, deployment }: Storage,
): Promise<Messaging> {
  const redis = redisUrl ? new (await import('#runtime/bus/redis-transport')).RedisTransport(redisUrl) : undefined;
  const bus = new Bus(redis ?? new Notifications(directUrl), deployment, moduleLogger(logger, 'bus'));
  const place = redisUrl ? { redisUrl, prefix: `keelson-${deployment}` } : { databaseUrl: directUrl };
  const queue = new TaskQueue(place, moduleLogger(logger, 'queue'));
  const scheduleQueue = new TaskQueue(place, moduleLogger(logger, 'queue'), 'schedules');
  for (const part of [bus, queue, scheduleQueue]) opened.defer(() => part.close());
  return { bus, queue, scheduleQueue, probes: redis ? { redis: () => redis.ping() } : {} };
}
