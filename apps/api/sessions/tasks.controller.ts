import { Body, Controller, Get, Post, Query } from '@nestjs/common';
import type { Page } from '#core';
import { pageOf, PageQuery } from '#core/api/paging';
import { type Task, TaskShape } from '#core/api/sessions';
import { NoFields } from '#core/api/shapes';
import type { Principal } from '#runtime/access';
import { Sessions, Tasks } from '#sdk/service-parts';
import { IdParam } from '../http/parameters.ts';
import { API, Caller, Route } from '../http/route.ts';

@Controller(`${API}/sessions/:id/tasks`)
export class TasksController {
  constructor(
    private readonly sessions: Sessions,
    private readonly tasks: Tasks,
  ) {}

  @Get()
  @Route('tenant', "List a session's worker and background tasks", { returns: pageOf(TaskShape) })
  async list(
    @Caller() caller: Principal,
    @IdParam() id: string,
    @Query({ schema: PageQuery }) page: PageQuery,
  ): Promise<Page<Task>> {
    return this.tasks.list((await this.sessions.find(caller, id)).session, page);
  }

  @Get(':taskId')
  @Route('tenant', 'Read a task', { returns: TaskShape })
  async get(@Caller() caller: Principal, @IdParam() id: string, @IdParam('taskId') taskId: string): Promise<Task> {
    return this.tasks.get((await this.sessions.find(caller, id)).session, taskId);
  }

  @Post(':taskId/cancel')
  @Route('tenant', 'Cancel a task', { returns: TaskShape })
  async cancel(
    @Caller() caller: Principal,
    @IdParam() id: string,
    @IdParam('taskId') taskId: string,
    @Body({ schema: NoFields }) _body: unknown,
  ): Promise<Task> {
    return this.tasks.cancel((await this.sessions.find(caller, id)).session, taskId);
  }
}
