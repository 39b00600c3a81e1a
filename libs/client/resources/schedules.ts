import type { z } from 'zod';
import type { PageQuery } from '#core/api/paging';
import type { Firing, NewSchedule, Schedule } from '#core/api/schedules';
import { type Connection, type Listing, path, type RequestOptions } from '../connection.ts';
import { randomId } from '../random-id.ts';

/** Runs that start at the times of a cron expression. */
export class Schedules {
  constructor(private readonly connection: Connection) {}

  put(name: string, schedule: NewSchedule, options?: RequestOptions): Promise<Schedule> {
    return this.connection.put(path`/schedules/${name}`, schedule, options);
  }

  get(name: string, options?: RequestOptions): Promise<Schedule> {
    return this.connection.get(path`/schedules/${name}`, options);
  }

  list(query?: z.input<typeof PageQuery>, options?: RequestOptions): Listing<Schedule> {
    return this.connection.list('/schedules', query, options);
  }

  async delete(name: string, options?: RequestOptions): Promise<void> {
    await this.connection.delete(path`/schedules/${name}`, options);
  }

  pause(name: string, options?: RequestOptions): Promise<Schedule> {
    return this.connection.post(path`/schedules/${name}/pause`, {}, { ...options, isRepeatable: true });
  }

  resume(name: string, options?: RequestOptions): Promise<Schedule> {
    return this.connection.post(path`/schedules/${name}/resume`, {}, { ...options, isRepeatable: true });
  }

  /** Starts its run now, and does not wait for the end. */
  run(name: string, options: RequestOptions & { idempotencyKey?: string } = {}): Promise<Firing> {
    const { signal, idempotencyKey = randomId() } = options;
    const headers = { 'idempotency-key': idempotencyKey };
    return this.connection.post(path`/schedules/${name}/run`, {}, { signal, headers, isRepeatable: true });
  }
}
