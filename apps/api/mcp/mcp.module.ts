import { Controller, Delete, Get, Inject, Module, Post, Query, Res } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { Id } from '#core';
import { Cipher } from '#platform/cipher';
import type { Config } from '#platform/config/config';
import { assertOwnSite } from '#protocols/mcp/origins';
import type { Principal } from '#runtime/access';
import { Catalog } from '#sdk/agents/catalog';
import type { McpEndpoint } from '#sdk/mcp-server/endpoint';
import { Bus, Runtime, Store } from '#sdk/service-parts';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { CONFIG } from '../../process/service.module.ts';
import { readsMcp } from '../auth/reading-calls.ts';
import { ErrorReplies } from '../http/error-reply.ts';
import { shapeErrors } from '../http/error-shape.ts';
import { onClose } from '../http/event-sender.ts';
import { readJson } from '../http/json-text.ts';
import { API, Caller, Route } from '../http/route.ts';
import { RunQuery } from '../runs/run-replies.ts';

const PARSE_ERROR = -32_700;
const SERVER_ERROR = -32_000;

const McpQuery = z.strictObject({
  userId: Id.optional().describe("With a tenant's key, the user whom the client acts for."),
  onDisconnect: RunQuery.shape.onDisconnect.describe('Default: cancel in the 2026 revision, continue in the 2025 one.'),
});

@Controller(`${API}/mcp`)
class McpController {
  readonly #load: () => Promise<McpEndpoint>;
  #endpoint: Promise<McpEndpoint> | undefined;

  constructor(
    { sessions, runner, runs, pauses }: Runtime,
    store: Store,
    catalog: Catalog,
    cipher: Cipher,
    bus: Bus,
    errors: ErrorReplies,
    @Inject(CONFIG) private readonly config: Config,
  ) {
    const services = { sessions, runner, runs, pauses, store, catalog, cipher, bus };
    const keepAliveMs = config.runtime.heartbeat_seconds * 1000;
    this.#load = async () =>
      new (await import('#sdk/mcp-server/endpoint')).McpEndpoint({
        ...services,
        keepAliveMs,
        explain: (error) => errors.of(error).body,
      });
  }

  @Post()
  @Route('tenant', "Call the tenant's agents as MCP tools, over Streamable HTTP", { streams: true, readsIf: readsMcp })
  async send(
    @Caller() caller: Principal,
    @Query({ schema: McpQuery }) query: z.infer<typeof McpQuery>,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    const { request } = reply;
    assertOwnSite(this.config.server, request.host);
    const bytes = (request.body as Buffer | undefined) ?? Buffer.of();
    const body = await readJson(z.unknown(), bytes, this.config.limits.json_depth);
    const gone = new AbortController();
    onClose(reply.raw, () => gone.abort());
    const endpoint = await (this.#endpoint ??= this.#load());
    const response = await endpoint.serve(caller, webRequestOf(request, gone.signal), body, query);
    void reply.send(response);
  }

  @Get()
  @Route('tenant', 'Always 405: MCP clients ask for a stream of notifications, and there is none')
  listen(@Res() reply: FastifyReply): void {
    refuseMethod(reply);
  }

  @Delete()
  @Route('tenant', 'Always 405: an MCP session holds nothing on the server')
  end(@Res() reply: FastifyReply): void {
    refuseMethod(reply);
  }
}

function webRequestOf({ raw }: FastifyRequest, signal: AbortSignal): Request {
  const headers = Object.entries(raw.headers).map(([name, value]): [string, string] => [name, String(value)]);
  return new Request(`http://localhost/${API}/mcp`, { method: 'POST', headers, signal });
}

function refuseMethod(reply: FastifyReply): void {
  void reply
    .status(405)
    .header('allow', 'POST')
    .send({ error: 'MCP takes only POST here.', code: 'method_not_allowed' });
}

@Module({ controllers: [McpController] })
export class McpModule {
  constructor(host: HttpAdapterHost) {
    // The request's id is in its body, which a refusal does not read.
    shapeErrors(host, new RegExp(`^/${API}/mcp$`), ({ error: message, code, details }) => ({
      jsonrpc: '2.0',
      id: null,
      error: { code: code === 'invalid_json' ? PARSE_ERROR : SERVER_ERROR, message, data: { ...details, code } },
    }));
  }
}
