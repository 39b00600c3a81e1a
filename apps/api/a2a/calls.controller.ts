import { Controller, Delete, Get, Inject, Post, Res } from '@nestjs/common';
import { Json, type JsonObject } from '#core';
import type { Config } from '#platform/config/config';
import type { Principal } from '#runtime/access';
import type { A2aReply, A2aRequest, A2aServer } from '#sdk/a2a/server';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { CONFIG } from '../../process/service.module.ts';
import { readsA2a } from '../auth/reading-calls.ts';
import { EventSender, onClose } from '../http/event-sender.ts';
import { readJson } from '../http/json-text.ts';
import { NameParam } from '../http/parameters.ts';
import { API, Caller, Route } from '../http/route.ts';
import { A2aLoader } from './a2a-loader.ts';
import { cardRequest } from './card-request.ts';

/** The REST binding's paths have colons in them, which the router would take for parameters. */
const REST = '*';

@Controller(`${API}/agents/:name/a2a`)
export class A2aCallsController {
  constructor(
    private readonly a2a: A2aLoader,
    private readonly sender: EventSender,
    @Inject(CONFIG) private readonly config: Config,
  ) {}

  @Post()
  @Route('tenant', 'Call an agent over A2A 1.0 or 0.3, by JSON-RPC', {
    returns: Json,
    streams: true,
    readsIf: readsA2a,
  })
  rpc(@Caller() caller: Principal, @NameParam() name: string, @Res() reply: FastifyReply): Promise<void> {
    return this.serve(caller, name, reply, (server, call) => server.rpc(call));
  }

  @Post(REST)
  @Route('tenant', 'A2A over REST: send, stream, cancel, subscribe, or add a push configuration', {
    returns: Json,
    streams: true,
    readsIf: readsA2a,
  })
  post(@Caller() caller: Principal, @NameParam() name: string, @Res() reply: FastifyReply): Promise<void> {
    return this.rest(caller, name, reply);
  }

  @Get(REST)
  @Route('tenant', 'A2A over REST: read tasks, push configurations or the extended card', { returns: Json })
  get(@Caller() caller: Principal, @NameParam() name: string, @Res() reply: FastifyReply): Promise<void> {
    return this.rest(caller, name, reply);
  }

  @Delete(REST)
  @Route('tenant', 'A2A over REST: delete a push configuration', { returns: Json })
  delete(@Caller() caller: Principal, @NameParam() name: string, @Res() reply: FastifyReply): Promise<void> {
    return this.rest(caller, name, reply);
  }

  private rest(caller: Principal, name: string, reply: FastifyReply): Promise<void> {
    const { method, params, query } = reply.request as FastifyRequest<{
      Params: { '*': string };
      Querystring: JsonObject;
    }>;
    // Some clients end the JSON-RPC endpoint with a slash.
    if (method === 'POST' && params['*'] === '') return this.rpc(caller, name, reply);
    return this.serve(caller, name, reply, (server, call) => server.rest(call, method, params['*'], query));
  }

  private async serve(
    caller: Principal,
    name: string,
    reply: FastifyReply,
    answer: (server: A2aServer, call: A2aRequest) => Promise<A2aReply>,
  ): Promise<void> {
    const { headers, body } = reply.request as FastifyRequest<{ Body: Buffer | undefined }>;
    const gone = new AbortController();
    onClose(reply.raw, () => gone.abort());
    const header = headers['x-a2a-extensions'] ? 'x-a2a-extensions' : 'a2a-extensions';
    const result = await answer(await this.a2a.load(), {
      ...cardRequest(name, reply.request, this.config),
      caller,
      extensions: String(headers[header] ?? '')
        .split(',')
        .map((uri) => uri.trim()),
      signal: gone.signal,
      contentType: headers['content-type'],
      body: () => (body?.length ? readJson(Json, body, this.config.limits.json_depth) : {}),
    });
    if (result.extensions) reply.header(header, result.extensions.join(', '));
    if ('status' in result)
      return void reply
        .status(result.status)
        .headers(result.headers ?? {})
        .send(result.body);
    reply.request.largeBody?.release();
    const frames = {
      [Symbol.asyncIterator]: () => result.frames[Symbol.asyncIterator](),
      close: (): void => gone.abort(),
    };
    await this.sender.stream(reply, frames, { translate: (frame) => frame, fail: () => '' });
  }
}
