import { Body, Controller, Delete, Get, Headers, Module, Post, Put, Query } from '@nestjs/common';
import { Id, type Page, parseWith } from '#core';
import { Firing, NewSchedule, Schedule, type ScheduleSpec } from '#core/api/schedules';
import type { Principal } from '#runtime/access';
import { Schedules } from '#sdk/automation/schedules';
import { z } from 'zod';
import { pageOf, PageQuery } from '#core/api/paging';
import { NameParam } from '../http/parameters.ts';
import { API, Caller, Route } from '../http/route.ts';

const ScheduleBody = NewSchedule.meta({
  example: { agent: 'assistant', cron: '0 9 * * MON-FRI', timezone: 'Europe/Lisbon', message: 'Plan my day.' },
});
const RunHeaders = z.object({ 'idempotency-key': Id.optional() });

@Controller(`${API}/schedules`)
class SchedulesController {
  constructor(private readonly schedules: Schedules) {}

  @Put(':name')
  @Route('key', 'Run an agent at the times of a cron expression', { returns: Schedule })
  put(
    @Caller() { tenant }: Principal,
    @NameParam() name: string,
    @Body({ schema: ScheduleBody }) spec: ScheduleSpec,
  ): Promise<Schedule> {
    return this.schedules.put(tenant, name, spec);
  }

  @Get()
  @Route('key', 'List schedules', { returns: pageOf(Schedule) })
  list(@Caller() { tenant }: Principal, @Query({ schema: PageQuery }) page: PageQuery): Promise<Page<Schedule>> {
    return this.schedules.list(tenant, page);
  }

  @Get(':name')
  @Route('key', 'Get a schedule, with its next tick and its last firing', { returns: Schedule })
  get(@Caller() { tenant }: Principal, @NameParam() name: string): Promise<Schedule> {
    return this.schedules.get(tenant, name);
  }

  @Delete(':name')
  @Route('key', 'Delete a schedule; its runs and sessions stay')
  async delete(@Caller() { tenant }: Principal, @NameParam() name: string): Promise<object> {
    await this.schedules.delete(tenant, name);
    return {};
  }

  @Post(':name/pause')
  @Route('key', 'Pause a schedule', { returns: Schedule })
  pause(@Caller() { tenant }: Principal, @NameParam() name: string): Promise<Schedule> {
    return this.schedules.setPaused(tenant, name, true);
  }

  @Post(':name/resume')
  @Route('key', 'Resume a schedule at its next tick', { returns: Schedule })
  resume(@Caller() { tenant }: Principal, @NameParam() name: string): Promise<Schedule> {
    return this.schedules.setPaused(tenant, name, false);
  }

  @Post(':name/run')
  @Route('key', "Start a schedule's run now", { returns: Firing, headers: ['Idempotency-Key'] })
  run(@Caller() { tenant }: Principal, @NameParam() name: string, @Headers() headers: unknown): Promise<Firing> {
    return this.schedules.runNow(tenant, name, parseWith(RunHeaders, headers)['idempotency-key']);
  }
}

@Module({ controllers: [SchedulesController] })
export class SchedulesModule {}
