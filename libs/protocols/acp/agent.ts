import {
  agent,
  type AgentApp,
  type AgentContext,
  type ClientCapabilities,
  type McpServer,
  PROTOCOL_VERSION,
  type PromptRequest,
  type PromptResponse,
  RequestError,
} from '@agentclientprotocol/sdk';
import { isAbsolute } from 'node:path';
import { faultAt, KeelsonError, notFound } from '#core';
import { MANIFEST } from '#platform/package-root';
import type { AcpBackend } from './backend.ts';
import { partsOf } from './content.ts';
import { EditorServers } from './editor-servers.ts';
import { presentCall } from './editor-tools.ts';
import { Editor } from './editor.ts';
import { Turn } from './turn.ts';
import { Updates } from './updates.ts';

export interface AcpOptions {
  /** In tokens, for the editor's gauge. Default 0, for unknown. */
  contextWindow?: number;
}

interface OpenSession {
  editor: Editor;
  updates: Updates;
  /** Cancels the prompts that are under way or wait their turn. */
  cancellation: AbortController;
  /** When those have ended. */
  idle: Promise<unknown>;
}

interface Opening {
  sessionId: string;
  cwd: string;
  additionalDirectories?: string[];
  mcpServers?: McpServer[];
}

const ERROR_CODES: Record<string, number> = { unauthorized: -32_000, not_found: -32_002, invalid_request: -32_602 };

/** An ACP agent for one connection. */
export function agentOn(backend: AcpBackend, { contextWindow = 0 }: AcpOptions = {}): AgentApp {
  const sessions = new Map<string, OpenSession>();
  let capabilities: ClientCapabilities = {};
  let closed: AbortSignal;

  function sessionOf(
    { sessionId, cwd, additionalDirectories = [], mcpServers = [] }: Opening,
    client: AgentContext,
  ): OpenSession {
    const roots = [cwd, ...additionalDirectories] as const;
    if (!roots.every((root) => isAbsolute(root))) throw faultAt('invalid_request', ['cwd'], 'Use absolute paths.');
    return {
      editor: new Editor(
        client,
        capabilities,
        sessionId,
        roots,
        new EditorServers(backend.isEditorsChild ? mcpServers : [], cwd),
      ),
      updates: new Updates((call) => presentCall(call, cwd), contextWindow),
      cancellation: new AbortController(),
      idle: Promise.resolve(),
    };
  }

  async function release(sessionId: string): Promise<void> {
    const session = sessions.get(sessionId);
    await session?.idle;
    sessions.delete(sessionId);
    await session?.editor.servers.close();
  }

  async function reopen(params: Opening, client: AgentContext, isShown: boolean): Promise<object> {
    const session = sessionOf(params, client);
    await release(params.sessionId);
    for await (const event of backend.history(params.sessionId)) {
      const updates = session.updates.replay(event);
      if (isShown) await session.editor.show(updates);
    }
    sessions.set(params.sessionId, session);
    return {};
  }

  async function prompt({ sessionId, prompt: blocks }: PromptRequest, signal: AbortSignal): Promise<PromptResponse> {
    const session = sessions.get(sessionId);
    if (!session) throw notFound('open session', sessionId);
    const { editor, updates, cancellation } = session;
    // The request's signal also aborts when the editor goes away, which cancels no run.
    const withdrawal = new AbortController();
    signal.addEventListener('abort', () => closed.aborted || withdrawal.abort());
    const cancelled = AbortSignal.any([cancellation.signal, withdrawal.signal]);
    const playing = session.idle.then(() => {
      cancelled.throwIfAborted();
      return new Turn(backend, editor, updates, { cancelled, closed }).play(partsOf(blocks));
    });
    await (session.idle = playing.catch(() => {}));
    return { stopReason: cancelled.aborted ? 'cancelled' : await playing };
  }

  function cancel(sessionId: string): void {
    const session = sessions.get(sessionId);
    session?.cancellation.abort();
    if (session) session.cancellation = new AbortController();
  }

  return agent({ name: 'keelson' })
    .onConnect(({ signal }) => {
      closed = signal;
      signal.addEventListener('abort', () => {
        for (const { editor } of sessions.values()) void editor.servers.close();
      });
    })
    .onRequest('initialize', ({ params }) => {
      capabilities = params.clientCapabilities ?? {};
      return {
        protocolVersion: PROTOCOL_VERSION,
        agentInfo: { name: 'keelson', version: MANIFEST.version },
        agentCapabilities: {
          loadSession: true,
          promptCapabilities: { image: true, audio: true, embeddedContext: true },
          sessionCapabilities: { resume: {}, close: {}, additionalDirectories: {} },
        },
      };
    })
    .onRequest('session/new', ({ params, client }) =>
      explained(async () => {
        const sessionId = await backend.createSession();
        sessions.set(sessionId, sessionOf({ ...params, sessionId }, client));
        return { sessionId };
      }),
    )
    .onRequest('session/load', ({ params, client }) => explained(() => reopen(params, client, true)))
    .onRequest('session/resume', ({ params, client }) => explained(() => reopen(params, client, false)))
    .onRequest('session/prompt', ({ params, signal }) => explained(() => prompt(params, signal)))
    .onRequest('session/close', async ({ params: { sessionId } }) => {
      cancel(sessionId);
      await release(sessionId);
      return {};
    })
    .onNotification('session/cancel', ({ params }) => cancel(params.sessionId));
}

/** Editors show an error's message, and the SDK would make it "Internal error". */
async function explained<Reply>(work: () => Promise<Reply>): Promise<Reply> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof KeelsonError)) throw error;
    throw new RequestError(ERROR_CODES[error.code] ?? -32_603, error.message, { ...error.details, code: error.code });
  }
}
