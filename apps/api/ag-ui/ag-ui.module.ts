import { Body, Controller, Inject, Module, Post, Query, Res } from '@nestjs/common';
import { Id, Json } from '#core';
import type { Logger } from '#platform/logger';
import type { Principal } from '#runtime/access';
import type { AgUiThreads } from '#sdk/ag-ui/threads';
import { Catalog } from '#sdk/agents/catalog';
import { Runtime, Store } from '#sdk/service-parts';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { LOGGER } from '../../process/service.module.ts';
import { EventSender, onClose } from '../http/event-sender.ts';
import { NameParam } from '../http/parameters.ts';
import { RUN_ID_HEADER } from '../http/request-log.ts';
import { API, Caller, Route } from '../http/route.ts';

/** The official schema, which checks the rest, is slow to load. */
const Input = z
  .looseObject({ threadId: Id.describe("The session's id."), runId: Id, messages: z.array(Json).max(100_000) })
  .describe("AG-UI's RunAgentInput.");

const AgUiQuery = z.strictObject({
  userId: Id.optional().describe("With a tenant's key, whose thread it is. Default: a user of that thread alone."),
  onDisconnect: z
    .enum(['continue', 'cancel'])
    .optional()
    .describe('What closing the connection does to the run. Default: cancel, unless the request only reads.'),
});

@Controller(`${API}/agents`)
class AgUiController {
  private threads: Promise<AgUiThreads> | undefined;
  private readonly load: () => Promise<AgUiThreads>;

  constructor(
    store: Store,
    catalog: Catalog,
    { sessions, events, runner, runs, pauses }: Runtime,
    private readonly sender: EventSender,
    @Inject(LOGGER) private readonly logger: Logger,
  ) {
    this.load = async () =>
      new (await import('#sdk/ag-ui/threads')).AgUiThreads({ store, catalog, sessions, events, runner, runs, pauses });
  }

  @Post(':name/ag-ui')
  @Route('tenant', 'Run an agent over AG-UI; a thread is a session', { streams: true })
  async run(
    @Caller() caller: Principal,
    @NameParam() agent: string,
    @Body({ schema: Input }) body: unknown,
    @Query({ schema: AgUiQuery }) { userId, onDisconnect }: z.infer<typeof AgUiQuery>,
    @Res() response: FastifyReply,
  ): Promise<void> {
    const threads = await (this.threads ??= this.load());
    const { turn, reply, close } = await threads.take(caller, { agent, body, userId });
    response.request.largeBody?.release();
    if (turn.runId) response.header(RUN_ID_HEADER, turn.runId);
    if (onDisconnect ? onDisconnect === 'cancel' : !turn.onlyReads)
      onClose(
        response.raw,
        () => void turn.cancel().catch((err: unknown) => this.logger.warn({ err }, 'cancelling failed')),
      );
    return this.sender.stream(response, turn, {
      opening: reply.opening,
      translate: (events) => reply.translate(events),
      close,
      fail: ({ code, error: message }) => reply.fail({ code, message }),
    });
  }
}

@Module({ controllers: [AgUiController] })
export class AgUiModule {}
