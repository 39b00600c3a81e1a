import { Body, Controller, Delete, Get, Patch, Post, Query, Req, Res } from '@nestjs/common';
import { NewSession, type Page, parseWith } from '#core';
import { pageOf, Seq } from '#core/api/paging';
import {
  EventsQuery,
  ForkRequest,
  SessionChanges,
  SessionDetail,
  SessionIdentity,
  SessionsQuery,
  SessionSummary,
} from '#core/api/sessions';
import { EventShape } from '#core/api/shapes';
import type { Principal } from '#runtime/access';
import { SessionEvents, SessionForks, SessionRemoval, Sessions } from '#sdk/service-parts';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { EventSender, lastEventId, wantsEvents } from '../http/event-sender.ts';
import { IdParam } from '../http/parameters.ts';
import { API, Caller, Route } from '../http/route.ts';

const SessionBody = NewSession.meta({ example: { appName: 'assistant', userId: 'ann' } });

@Controller(`${API}/sessions`)
export class SessionsController {
  constructor(
    private readonly sessions: Sessions,
    private readonly log: SessionEvents,
    private readonly forks: SessionForks,
    private readonly removal: SessionRemoval,
    private readonly sender: EventSender,
  ) {}

  @Post()
  @Route('tenant', 'Create a session; a repeat changes nothing', { returns: SessionIdentity })
  async create(@Caller() caller: Principal, @Body({ schema: SessionBody }) body: NewSession): Promise<SessionIdentity> {
    const { id, appName, userId } = await this.sessions.create(caller, body);
    return { sessionId: id, appName, userId };
  }

  @Get()
  @Route('tenant', 'List or search sessions, newest first', { returns: pageOf(SessionSummary) })
  list(
    @Caller() caller: Principal,
    @Query({ schema: SessionsQuery }) query: SessionsQuery,
  ): Promise<Page<SessionSummary>> {
    return this.sessions.list(caller, query);
  }

  @Get(':id')
  @Route('tenant', 'Read a session and its state', { returns: SessionDetail })
  get(@Caller() caller: Principal, @IdParam() id: string): Promise<SessionDetail> {
    return this.sessions.get(caller, id);
  }

  @Patch(':id')
  @Route('tenant', "Change a session's state", { returns: SessionDetail })
  change(
    @Caller() caller: Principal,
    @IdParam() id: string,
    @Body({ schema: SessionChanges }) body: SessionChanges,
  ): Promise<SessionDetail> {
    return this.log.changeState(caller, id, { ...body.state, ...body.stateDelta });
  }

  @Delete(':id')
  @Route('tenant', 'Delete a session, and stop its runs and tasks')
  async delete(@Caller() caller: Principal, @IdParam() id: string): Promise<object> {
    await this.removal.delete(caller, id);
    return {};
  }

  @Post(':id/fork')
  @Route('tenant', 'Copy a session as it was at an event', { returns: SessionDetail })
  fork(
    @Caller() caller: Principal,
    @IdParam() id: string,
    @Body({ schema: ForkRequest }) body: ForkRequest,
  ): Promise<SessionDetail> {
    return this.forks.fork(caller, id, body);
  }

  @Get(':id/events')
  @Route('tenant', "List a session's stored events, or follow it", {
    returns: pageOf(EventShape),
    streams: true,
    headers: ['Last-Event-ID'],
  })
  async events(
    @Caller() caller: Principal,
    @IdParam() id: string,
    @Query({ schema: EventsQuery }) query: EventsQuery,
    @Req() request: FastifyRequest,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    const after = query.cursor === undefined ? (query.after ?? 0) : parseWith(z.object({ cursor: Seq }), query).cursor;
    if (wantsEvents(request)) {
      const stream = await this.log.follow(caller, id, lastEventId(request) ?? after);
      return this.sender.send(reply, stream);
    }
    const { items, nextCursor } = await this.log.page(caller, id, after, query.limit);
    void reply
      .type('application/json')
      .send(`{"items":[${items.map((item) => item.json).join(',')}],"nextCursor":${JSON.stringify(nextCursor)}}`);
  }
}
