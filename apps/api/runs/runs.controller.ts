import { Body, Controller, Get, Post, Query, Res } from '@nestjs/common';
import { Id, KeelsonError, type Page, parseWith, ResumeRequest, type Run, RunRequest } from '#core';
import { pageOf, PageQuery, Seq } from '#core/api/paging';
import { OpenPause, RunShape, RunsQuery, RunSummary, RunWithEvents } from '#core/api/runs';
import { NoFields } from '#core/api/shapes';
import type { Principal } from '#runtime/access';
import { Pauses, Runner, Runs, Sessions } from '#sdk/service-parts';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { lastEventId, wantsEvents } from '../http/event-sender.ts';
import { IdParam } from '../http/parameters.ts';
import { API, Caller, Route } from '../http/route.ts';
import { type Delivery, RunQuery, RunReplies } from './run-replies.ts';

const RunBody = RunRequest.meta({ example: { appName: 'assistant', userId: 'ann', newMessage: 'What is 6 * 7?' } });
const RunHeaders = z.object({ 'idempotency-key': Id.optional() });
const FollowQuery = RunQuery.extend({ after: Seq.optional().describe('For a client that cannot send Last-Event-ID.') });

@Controller(API)
export class RunsController {
  constructor(
    private readonly runner: Runner,
    private readonly runs: Runs,
    private readonly pauses: Pauses,
    private readonly sessions: Sessions,
    private readonly replies: RunReplies,
  ) {}

  @Post('sessions/:id/run')
  @Route('tenant', 'Send a message, and wait until the run ends or waits for a person', {
    returns: RunWithEvents,
    headers: ['Idempotency-Key'],
  })
  run(
    @Caller() caller: Principal,
    @IdParam() id: string,
    @Body({ schema: RunBody }) body: RunRequest,
    @Query({ schema: RunQuery }) query: RunQuery,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    return this.start(caller, id, body, reply, { ...query, as: 'whole' });
  }

  @Post('sessions/:id/run/sse')
  @Route('tenant', "Send a message, and stream the run's events", { streams: true, headers: ['Idempotency-Key'] })
  stream(
    @Caller() caller: Principal,
    @IdParam() id: string,
    @Body({ schema: RunBody }) body: RunRequest,
    @Query({ schema: RunQuery }) query: RunQuery,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    return this.start(caller, id, body, reply, { ...query, as: 'events', streaming: body.streaming });
  }

  @Get('sessions/:id/run/ws')
  @Route('tenant', 'Run, cancel, resume and attach over a WebSocket')
  socket(@IdParam() _id: string): never {
    throw new KeelsonError('upgrade_required', 'This is a WebSocket. Connect with a WebSocket client.');
  }

  @Post('sessions/:id/cancel')
  @Route('tenant', "Cancel a session's active and queued runs", { returns: pageOf(RunShape) })
  async cancelAll(
    @Caller() caller: Principal,
    @IdParam() id: string,
    @Body({ schema: NoFields }) _body: unknown,
  ): Promise<Page<Run>> {
    return { items: await this.runs.cancelAll((await this.sessions.find(caller, id)).session), nextCursor: null };
  }

  @Get('runs')
  @Route('tenant', 'List runs, newest first', { returns: pageOf(RunSummary) })
  list(@Caller() caller: Principal, @Query({ schema: RunsQuery }) query: RunsQuery): Promise<Page<RunSummary>> {
    return this.runs.list(caller, query);
  }

  @Get('runs/:id')
  @Route('tenant', 'Read a run', { returns: RunShape })
  get(@Caller() caller: Principal, @IdParam() id: string): Promise<Run> {
    return this.runs.get(caller, id);
  }

  @Get('runs/:id/events')
  @Route('tenant', "Replay a run's events after Last-Event-ID, and follow it", {
    streams: true,
    headers: ['Last-Event-ID'],
  })
  async follow(
    @Caller() caller: Principal,
    @IdParam() id: string,
    @Query({ schema: FollowQuery }) query: z.infer<typeof FollowQuery>,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    const handle = await this.runs.follow(caller, id, lastEventId(reply.request) ?? query.after);
    return this.replies.send(caller, handle, reply, { ...query, as: 'events' });
  }

  @Post('runs/:id/cancel')
  @Route('tenant', 'Cancel a run', { returns: RunShape })
  cancel(@Caller() caller: Principal, @IdParam() id: string, @Body({ schema: NoFields }) _body: unknown): Promise<Run> {
    return this.runs.cancel(caller, id);
  }

  @Post('runs/:id/resume')
  @Route('tenant', "Answer a run's pauses", { returns: RunWithEvents, streams: true })
  async resume(
    @Caller() caller: Principal,
    @IdParam() id: string,
    @Body({ schema: ResumeRequest }) body: ResumeRequest,
    @Query({ schema: RunQuery }) query: RunQuery,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    const handle = await this.pauses.resume(caller, id, body.answers);
    return this.replies.send(caller, handle, reply, { ...query, as: wantsEvents(reply.request) ? 'events' : 'whole' });
  }

  @Get('pauses')
  @Route('tenant', 'List the open pauses that the caller may answer, oldest first', { returns: pageOf(OpenPause) })
  listPauses(@Caller() caller: Principal, @Query({ schema: PageQuery }) page: PageQuery): Promise<Page<OpenPause>> {
    return this.pauses.list(caller, page);
  }

  private async start(
    caller: Principal,
    id: string,
    body: RunRequest,
    reply: FastifyReply,
    delivery: Delivery,
  ): Promise<void> {
    const handle = await this.runner.start(
      caller,
      id,
      body,
      parseWith(RunHeaders, reply.request.headers)['idempotency-key'],
    );
    return this.replies.send(caller, handle, reply, body.background ? { as: 'snapshot' } : delivery);
  }
}
