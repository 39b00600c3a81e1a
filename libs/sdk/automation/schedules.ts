import { notFound, type Page, unixTime } from '#core';
import type { Firing, Schedule, ScheduleSpec } from '#core/api/schedules';
import type { AutomationConfig } from '#platform/config/automation-config';
import type { PageRequest } from '#store/paging';
import type { StoredSchedule } from '#store/automation/schedules';
import type { Store } from '#store/store';
import type { Catalog } from '../agents/catalog.ts';
import { firstTick, tickAfter } from './cron.ts';
import { type Firings, ownNameOf } from './firings.ts';

/** What a tenant does with its schedules. */
export class Schedules {
  constructor(
    private readonly store: Store,
    private readonly catalog: Catalog,
    private readonly firings: Firings,
    private readonly config: AutomationConfig,
  ) {}

  async put(tenant: string, name: string, { userId = ownNameOf(name), ...spec }: ScheduleSpec): Promise<Schedule> {
    const { min_interval_seconds: minInterval, schedules_per_tenant: max } = this.config;
    await this.catalog.current(tenant, spec.agent);
    const tick = await firstTick({ name, ...spec }, unixTime(), minInterval);
    return this.store.of(tenant).schedules.put(name, { ...spec, userId }, tick, max);
  }

  async get(tenant: string, name: string): Promise<Schedule> {
    return (await this.find(tenant, name)).schedule;
  }

  list(tenant: string, page: PageRequest): Promise<Page<Schedule>> {
    return this.store.of(tenant).schedules.list(page);
  }

  async delete(tenant: string, name: string): Promise<void> {
    if (!(await this.store.of(tenant).schedules.delete(name))) throw notFound('schedule', name);
  }

  /** The ticks that pass during a pause are not made up for. */
  async setPaused(tenant: string, name: string, paused: boolean): Promise<Schedule> {
    const { schedule, now } = await this.find(tenant, name);
    await this.store.of(tenant).schedules.setPaused(name, paused, paused ? null : await tickAfter(schedule, now));
    return this.get(tenant, name);
  }

  async runNow(tenant: string, name: string, idempotencyKey: string = crypto.randomUUID()): Promise<Firing> {
    return this.firings.byRequest(tenant, await this.find(tenant, name), idempotencyKey);
  }

  private async find(tenant: string, name: string): Promise<StoredSchedule> {
    const found = await this.store.of(tenant).schedules.find('name', name);
    if (!found) throw notFound('schedule', name);
    return found;
  }
}
