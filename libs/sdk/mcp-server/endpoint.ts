import {
  type ClientCapabilities,
  createMcpHandler,
  isInitializeRequest,
  isJSONRPCResponse,
  isSpecType,
  type LoggingLevel,
  type McpRequestContext,
  ProtocolError,
  type RequestId,
  Server,
} from '@modelcontextprotocol/server';
import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { isJsonObject } from '#core';
import type { Cipher } from '#platform/cipher';
import { MANIFEST } from '#platform/package-root';
import { refusalOf } from '#protocols/mcp/agent-tool';
import { reaches } from '#protocols/mcp/log-messages';
import { Tickets } from '#protocols/mcp/tickets';
import type { Principal } from '#runtime/access';
import type { Bus } from '#runtime/bus/bus';
import { type AgentServices, McpAgents } from './agents.ts';
import { callAgent, type Peer } from './call.ts';
import { type Explain, serveListings } from './listings.ts';

interface McpServices extends AgentServices {
  cipher: Cipher;
  bus: Bus;
  keepAliveMs: number;
  explain: Explain;
}

interface McpOptions {
  userId?: string;
  onDisconnect?: 'continue' | 'cancel';
}

interface Exchange extends Pick<Peer, 'agents' | 'tickets'>, McpOptions {
  /** The `Mcp-Session-Id`. */
  connection: string | null;
}

const SESSION_HEADER = 'mcp-session-id';
const INSTRUCTIONS =
  'Each tool is an agent. To continue a conversation with one, pass the "sessionId" of its last result.';

/** A tenant's agents as MCP tools. No request depends on the process that took the one before. */
export class McpEndpoint {
  /** The calls of the 2025 revision that are under way here. */
  readonly #calls = new Map<string, AbortController>();
  /** What clients of that revision have set. A process that started later sends them no log messages. */
  readonly #logLevels = new LRUCache<string, LoggingLevel>({ max: 10_000 });

  constructor(private readonly services: McpServices) {
    services.bus.on('mcp-cancel', ({ call }) => this.#calls.get(call)?.abort());
    services.bus.on('mcp-log-level', ({ connection, level }) => this.#logLevels.set(connection, level as LoggingLevel));
  }

  async serve(caller: Principal, request: Request, body: unknown, options: McpOptions): Promise<Response> {
    const { cipher, keepAliveMs } = this.services;
    const agents = new McpAgents(this.services, caller, options.userId);
    const tickets = new Tickets(cipher, JSON.stringify([caller.tenant, caller.kind, agents.userId]));
    const connection = request.headers.get(SESSION_HEADER);
    // A client that gets 404 initializes again.
    if (connection !== null && !tickets.read('connection', connection))
      return Response.json(
        { jsonrpc: '2.0', id: null, error: { code: -32_001, message: 'Session not found' } },
        { status: 404 },
      );

    const exchange = { agents, tickets, connection, ...options };
    await this.#takeReply(body, exchange);
    const handler = createMcpHandler((context) => this.#server(context, exchange), {
      keepAliveMs,
      // A run may be silent for longer than a proxy waits.
      responseMode: isJsonObject(body) && body['method'] === 'tools/call' ? 'sse' : 'auto',
    });
    const response = await handler.fetch(request, { parsedBody: body });
    if (response.ok && isInitializeRequest(body))
      response.headers.set(
        SESSION_HEADER,
        tickets.issue('connection', { hasForms: hasForms(body.params.capabilities) }),
      );
    return response;
  }

  /** In the 2025 revision, an answer or a cancellation is a request of its own, about a call that any process may hold. */
  async #takeReply(message: unknown, { agents, tickets, connection }: Exchange): Promise<void> {
    if (isJSONRPCResponse(message)) {
      const asked = tickets.read('question', message.id);
      if (asked)
        await agents.answer(asked.runId, { [asked.pauseId]: 'result' in message ? message.result : undefined });
    } else if (connection !== null && isSpecType.CancelledNotification(message)) {
      this.services.bus.broadcast({ type: 'mcp-cancel', call: callKey(connection, message.params.requestId) });
    }
  }

  #server({ era }: McpRequestContext, { agents, tickets, connection, onDisconnect }: Exchange): Server {
    const { explain } = this.services;
    const server = new Server(
      { name: 'keelson', version: MANIFEST.version },
      {
        capabilities: { tools: {}, prompts: {}, resources: {}, logging: {}, completions: {} },
        instructions: INSTRUCTIONS,
      },
    );

    serveListings(server, agents, explain);

    server.setRequestHandler('logging/setLevel', async ({ params: { level } }) => {
      if (connection !== null) this.services.bus.broadcast({ type: 'mcp-log-level', connection, level });
      await this.services.bus.flushed();
      return {};
    });

    server.setRequestHandler('tools/call', async ({ params }, { mcpReq: request }) => {
      const cancellation = new AbortController();
      const key = callKey(connection, request.id);
      if (connection !== null) this.#calls.set(key, cancellation);
      // The 2026 revision has no other way to cancel than to hang up.
      const hangingUpCancels = onDisconnect ? onDisconnect === 'cancel' : era === 'modern';
      const peer: Peer = {
        agents,
        tickets,
        log: (level, data) => {
          // A request of the 2026 revision carries its own level, which the SDK applies.
          if (era === 'modern' || reaches(level, this.#logLevels.get(connection ?? '')))
            request.log(level, data).catch(() => {});
        },
        cancelled: hangingUpCancels ? AbortSignal.any([cancellation.signal, request.signal]) : cancellation.signal,
        hasForms: tickets.read('connection', connection)?.hasForms ?? hasForms(server.getClientCapabilities()),
      };
      if (era === 'legacy') {
        peer.push = async (id, form) =>
          server.transport?.send(
            { jsonrpc: '2.0', id, method: 'elicitation/create', params: { ...form } },
            { relatedRequestId: request.id },
          );
      }
      try {
        return await callAgent(params, request, peer);
      } catch (error) {
        if (error instanceof ProtocolError) throw error;
        return refusalOf(explain(error));
      } finally {
        this.#calls.delete(key);
      }
    });
    return server;
  }
}

function callKey(connection: string | null, id: RequestId | undefined): string {
  return hash('sha256', JSON.stringify([connection, id]), 'base64url');
}

/** A capability that names no mode means forms. */
function hasForms({ elicitation }: ClientCapabilities = {}): boolean {
  return elicitation !== undefined && (elicitation.form !== undefined || elicitation.url === undefined);
}
