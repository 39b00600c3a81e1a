import { Body, Controller, Get, Module, Post, Query, Res } from '@nestjs/common';
import { JsonObject } from '#core';
import type { StoredMessage } from '#protocols/use-chat/messages';
import { ChatRequest } from '#protocols/use-chat/request';
import type { Principal } from '#runtime/access';
import { Runtime, Store } from '#sdk/service-parts';
import { type ChatReply, Chats } from '#sdk/use-chat/chats';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { dataFrame, EventSender } from '../http/event-sender.ts';
import { IdParam, NameParam } from '../http/parameters.ts';
import { API, Caller, Route } from '../http/route.ts';
import { RunQuery, RunReplies } from '../runs/run-replies.ts';

const DONE_FRAME = 'data: [DONE]\n\n';

@Controller(`${API}/agents/:name/chat`)
class UseChatController {
  private readonly chats: Chats;

  constructor(
    runtime: Runtime,
    store: Store,
    private readonly replies: RunReplies,
    private readonly sender: EventSender,
  ) {
    this.chats = new Chats(runtime, store);
  }

  @Post()
  @Route('tenant', "Talk to an agent from the AI SDK's useChat", { streams: true })
  async send(
    @Caller() caller: Principal,
    @NameParam() name: string,
    @Body({ schema: ChatRequest }) body: ChatRequest,
    @Query({ schema: RunQuery }) query: RunQuery,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    return this.stream(caller, await this.chats.send(caller, name, body), query, reply);
  }

  @Get(':id/stream')
  @Route('tenant', "Replay and follow a chat's active run. 204 if it has none", { streams: true })
  async reconnect(
    @Caller() caller: Principal,
    @NameParam() name: string,
    @IdParam() id: string,
    @Query({ schema: RunQuery }) query: RunQuery,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    const active = await this.chats.reconnect(caller, name, id);
    return active ? this.stream(caller, active, query, reply) : void reply.status(204).send();
  }

  @Get(':id/messages')
  @Route('tenant', "Read a chat as the AI SDK's UI messages", { returns: z.object({ messages: z.array(JsonObject) }) })
  async messages(
    @Caller() caller: Principal,
    @NameParam() name: string,
    @IdParam() id: string,
  ): Promise<{ messages: StoredMessage[] }> {
    return { messages: await this.chats.messages(caller, name, id) };
  }

  private stream(
    caller: Principal,
    { handle, translator }: ChatReply,
    query: RunQuery,
    reply: FastifyReply,
  ): Promise<void> {
    this.replies.attach(caller, handle, reply.header('x-vercel-ai-ui-message-stream', 'v1'), query);
    return this.sender.stream(reply, handle.stream, {
      translate: (batch) => {
        let frames = '';
        for (const { event } of batch) for (const chunk of translator.translate(event)) frames += dataFrame(chunk);
        return frames;
      },
      close: () => DONE_FRAME,
      fail: ({ error }) => dataFrame({ type: 'error', errorText: error }) + DONE_FRAME,
    });
  }
}

@Module({ controllers: [UseChatController], providers: [RunReplies] })
export class UseChatModule {}
