import {
  type AgentApp,
  client,
  type ClientConnection,
  PROTOCOL_VERSION,
  type RequestPermissionRequest,
  type RequestPermissionResponse,
  type SessionNotification,
  type Stream,
  type ToolCallUpdate,
} from '@agentclientprotocol/sdk';
import { LRUCache } from 'lru-cache';
import { addAbortListener } from 'node:events';
import { z } from 'zod';
import { type CallOptions, type Json, KeelsonError, type Tool, type ToolContext } from '#core';
import { defineTool } from '#tools/define-tool';

export interface AcpToolOptions extends z.input<typeof CallOptions> {
  name: string;
  description: string;
  /** The other agent's working directory. Default: this process's. */
  cwd?: string;
  /** Decides its permission requests. Default: all are rejected. */
  permit?: (call: ToolCallUpdate) => boolean | Promise<boolean>;
}

/** Another ACP agent as a tool, in memory or over a stream. Each calling session has its own conversation with it. */
export function acpTool(peer: AgentApp | Stream, { cwd = process.cwd(), permit, ...declared }: AcpToolOptions): Tool {
  const listeners = new Map<string, (update: SessionNotification['update']) => void>();
  /** By the caller's session: the peer's session, once its last prompt is over. */
  const conversations = new LRUCache<string, Promise<string | undefined>>({ max: 10_000 });
  let connection: Promise<ClientConnection> | undefined;

  async function connect(): Promise<ClientConnection> {
    const app = client({ name: 'keelson' })
      .onNotification('session/update', ({ params }) => listeners.get(params.sessionId)?.(params.update))
      .onRequest('session/request_permission', async ({ params }) =>
        choose(params, (await permit?.(params.toolCall)) === true),
      );
    const opened = 'readable' in peer ? app.connect(peer) : app.connect(peer);
    await opened.agent.request('initialize', { protocolVersion: PROTOCOL_VERSION });
    return opened;
  }

  async function prompt(
    { agent }: ClientConnection,
    sessionId: string,
    text: string,
    context: ToolContext,
  ): Promise<Json> {
    context.signal.throwIfAborted();
    let result = '';
    listeners.set(sessionId, (update) => {
      if (update.sessionUpdate === 'agent_message_chunk' && update.content.type === 'text')
        result += update.content.text;
      if (update.sessionUpdate !== 'tool_call') return;
      context.progress({ message: update.title });
      if (result) result += '\n\n';
    });
    using _cancelling = addAbortListener(
      context.signal,
      () => void agent.notify('session/cancel', { sessionId }).catch(() => {}),
    );
    const { stopReason } = await agent
      .request('session/prompt', { sessionId, prompt: [{ type: 'text', text }] })
      .finally(() => listeners.delete(sessionId));
    if (stopReason === 'end_turn') return { result };
    throw new KeelsonError(
      'agent_failed',
      `The agent "${declared.name}" stopped with "${stopReason}". ${result}`.trimEnd(),
    );
  }

  return defineTool({
    ...declared,
    input: z.object({ request: z.string().min(1).describe('What to ask or tell the agent.') }),
    async execute({ request }, context) {
      const before = conversations.get(context.session.key);
      const over = Promise.withResolvers<string | undefined>();
      conversations.set(context.session.key, over.promise);
      let sessionId = await before;
      try {
        const opened = await (connection ??= connect());
        sessionId ??= (await opened.agent.request('session/new', { cwd, mcpServers: [] })).sessionId;
        return await prompt(opened, sessionId, request, context);
      } finally {
        over.resolve(sessionId);
      }
    },
  });
}

function choose({ options }: RequestPermissionRequest, isAllowed: boolean): RequestPermissionResponse {
  const option = options.find(({ kind }) => kind === (isAllowed ? 'allow_once' : 'reject_once'));
  return { outcome: option ? { outcome: 'selected', optionId: option.optionId } : { outcome: 'cancelled' } };
}
