import { Body, Controller, Get, Module, Post, Query, Res } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { Id, JsonObject, parseWith } from '#core';
import { errorOf, isLasting, statusOfFailure } from '#protocols/openai/replies';
import { CompletionRequest } from '#protocols/openai/request';
import type { Principal } from '#runtime/access';
import { Catalog } from '#sdk/agents/catalog';
import { Completions } from '#sdk/openai/completions';
import { AgentModels, type ModelCard } from '#sdk/openai/models';
import { Runtime, Store } from '#sdk/service-parts';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { ErrorReplies } from '../http/error-reply.ts';
import { shapeErrors } from '../http/error-shape.ts';
import { dataFrame, EventSender, onClose } from '../http/event-sender.ts';
import { NameParam } from '../http/parameters.ts';
import { API, Caller, Route } from '../http/route.ts';
import { RunQuery, RunReplies } from '../runs/run-replies.ts';

const BASE = `${API}/openai`;

const Headers = z.object({ 'x-session-id': Id.optional() });
const CompletionQuery = z.object({
  onDisconnect: RunQuery.shape.onDisconnect.describe('What closing the connection does to the run. Default: cancel.'),
});

@Controller(BASE)
class OpenAiController {
  private readonly completions: Completions;
  private readonly models: AgentModels;

  constructor(
    runtime: Runtime,
    store: Store,
    catalog: Catalog,
    private readonly replies: RunReplies,
    private readonly sender: EventSender,
    private readonly errors: ErrorReplies,
  ) {
    this.completions = new Completions(runtime, store, catalog);
    this.models = new AgentModels(catalog);
  }

  @Post('chat/completions')
  @Route('tenant', "Run an agent as OpenAI's chat completion. The header X-Session-Id makes it stateful", {
    returns: JsonObject,
  })
  async complete(
    @Caller() caller: Principal,
    @Body({ schema: CompletionRequest }) body: CompletionRequest,
    @Query({ schema: CompletionQuery }) { onDisconnect = 'cancel' }: RunQuery,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    const sessionId = parseWith(Headers, reply.request.headers)['x-session-id'];
    const { handle, completion, isAbandoned } = await this.completions.start(caller, body, sessionId);
    const { stream } = handle;
    this.replies.attach(caller, handle, reply, { onDisconnect }, isAbandoned);
    if (body.stream) {
      return this.sender.stream(reply, stream, {
        opening: completion.opening,
        translate: (batch) => completion.translate(batch),
        close: () => `${completion.closing()}data: [DONE]\n\n`,
        fail: (error) => dataFrame(errorOf(statusOfFailure(error.code), error)),
      });
    }
    onClose(reply.raw, () => stream.close());
    try {
      void reply.send(await completion.whole(stream));
    } catch (error) {
      const { body: failure, headers } = this.errors.of(error);
      if (!isLasting(failure.code)) reply.headers(headers);
      // The official clients repeat a failed request by themselves, and this run's tools may have had their effects.
      void reply.status(statusOfFailure(failure.code)).header('x-should-retry', 'false').send(failure);
    }
  }

  @Get('models')
  @Route('tenant', "List the agents that the caller may run, as OpenAI's models", { returns: JsonObject })
  async list(@Caller() caller: Principal): Promise<{ object: 'list'; data: ModelCard[] }> {
    return { object: 'list', data: await this.models.list(caller) };
  }

  @Get('models/:name')
  @Route('tenant', "Read an agent as one of OpenAI's models", { returns: JsonObject })
  get(@Caller() caller: Principal, @NameParam() name: string): Promise<ModelCard> {
    return this.models.get(caller, name);
  }
}

@Module({ controllers: [OpenAiController], providers: [RunReplies] })
export class OpenAiModule {
  constructor(host: HttpAdapterHost) {
    shapeErrors(host, new RegExp(`^/${BASE}/`), (error, reply) => {
      if (isLasting(error.code)) reply.header('x-should-retry', 'false');
      return errorOf(reply.statusCode, error);
    });
  }
}
