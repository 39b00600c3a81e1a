import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, jest, test } from '@jest/globals';
import { migrateQueue } from '#store/postgres/queue-schema';
import { until } from '../../../test/support/client.ts';
import { createDatabase, query } from '../../../test/support/services.ts';
import { TaskQueue } from './task-queue.ts';

const loggerOf = () => ({ warn: jest.fn(), debug() {} });
const task = { id: 'a', attempts: 0 };

test("on Postgres, a job arrives once and leaves the catalog alone, whatever the URL's options", async () => {
  const url = await createDatabase();
  await migrateQueue(url);
  const queue = new TaskQueue({ databaseUrl: `${url}?options=-c%20work_mem%3D8MB` }, loggerOf());
  await queue.add('t', [task]);
  await queue.add('t', [task, { id: 'b', attempts: 0 }]);
  expect(await query(url, `SELECT id FROM bullmq.job ORDER BY id`)).toEqual([{ id: 'a-0' }, { id: 'b-0' }]);
  expect(await query(url, `SELECT FROM pg_namespace WHERE nspname LIKE 'pg_temp%'`)).toEqual([]);
  const jobs = [];
  const worker = await queue.consume(async (job) => void jobs.push(job), 1, 30);
  await until(() => jobs.length === 2);
  await Promise.all([worker.close(), queue.close()]);
  expect(jobs).toEqual([
    { tenant: 't', id: 'a' },
    { tenant: 't', id: 'b' },
  ]);
});

test('an offer to a Redis that never answers ends, so that the next can be made', async () => {
  const silent = createServer();
  await once(silent.listen(0, '127.0.0.1'), 'listening');
  const logger = loggerOf();
  const queue = new TaskQueue({ redisUrl: `redis://127.0.0.1:${silent.address().port}`, prefix: 'p' }, logger);
  jest.useFakeTimers({ advanceTimers: true, doNotFake: ['nextTick', 'queueMicrotask'] });
  const adding = queue.add('t', [task]);
  const [socket] = await once(silent, 'connection');
  jest.advanceTimersByTime(10_000);
  await adding;
  jest.useRealTimers();
  expect(logger.warn).toHaveBeenCalledWith({ err: new Error('The queue did not answer in time.') }, expect.any(String));
  await queue.close();
  socket.destroy();
  silent.close();
});
