import type { AgentApp } from '@agentclientprotocol/sdk';
import { hasCode, notFound } from '#core';
import { type AcpOptions, agentOn } from '#protocols/acp/agent';
import type { AcpBackend } from '#protocols/acp/backend';
import type { Runner } from './library/runner.ts';

export { acpTool, type AcpToolOptions } from './acp/tool.ts';

/** A runner's agent as an ACP agent, for one connection: to an editor's streams, or in memory to a client or `acpTool`. */
export function acpAgent(runner: Runner, { userId, ...options }: AcpOptions & { userId?: string } = {}): AgentApp {
  /** A runner stores a session with its first message. */
  const created = new Set<string>();
  const backend: AcpBackend = {
    isEditorsChild: false,

    createSession() {
      const sessionId = crypto.randomUUID();
      created.add(sessionId);
      return Promise.resolve(sessionId);
    },

    async *history(sessionId) {
      const session = await runner.session(sessionId).catch((error: unknown) => {
        if (!hasCode(error, 'not_found') || !created.has(sessionId)) throw error;
      });
      if (session && session.userId !== (userId ?? session.userId)) throw notFound('session', sessionId);
      yield* session?.events ?? [];
    },

    run: (sessionId, parts, clientTools, { cancelled }) =>
      runner.run({ parts }, { sessionId, userId, clientTools, signal: cancelled }),

    async *resume({ sessionId }, answers, { cancelled: signal }) {
      try {
        yield* runner.resume(sessionId, answers, { signal });
      } catch (error) {
        // It expired while the user thought.
        if (!hasCode(error, 'pause_closed')) throw error;
        yield* runner.resume(sessionId, [], { signal });
      }
    },

    mayAnswer: () => Promise.resolve(true),
  };
  return agentOn(backend, options);
}
