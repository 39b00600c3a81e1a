import { type AgentApp, ndJsonStream } from '@agentclientprotocol/sdk';
import { addAbortListener } from 'node:events';
import { userInfo } from 'node:os';
import { Readable, Writable } from 'node:stream';
import type { KeelsonClient } from '#client/client';
import type { RunStream } from '#client/streams/run-stream';
import { hasCode, notFound, type WireEvent } from '#core';
import { type AcpOptions, agentOn } from '#protocols/acp/agent';
import type { AcpBackend, Signals } from '#protocols/acp/backend';

interface HostedAgent extends AcpOptions {
  agent: string;
  /** Whose sessions these are. Default: a token's own user, and with a tenant's key the login name. */
  user?: string;
}

/** Serves an editor on standard input and output, until it closes them. */
export async function serveEditor(client: KeelsonClient, hosted: HostedAgent): Promise<void> {
  await hostedAgent(client, hosted).connect(
    ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>),
  ).closed;
}

function hostedAgent(client: KeelsonClient, { agent: appName, user, ...options }: HostedAgent): AgentApp {
  /** A cancel needs the run's id, so it waits until the server has given that. */
  async function* relay(
    open: (signal: AbortSignal) => Promise<RunStream>,
    { cancelled, closed }: Signals,
  ): AsyncGenerator<WireEvent> {
    const failure = new AbortController();
    const events = await open(AbortSignal.any([closed, failure.signal]));
    using _cancelling = addAbortListener(cancelled, () => {
      events.cancel().catch((error: unknown) => failure.abort(error));
    });
    yield* events;
  }

  const backend: AcpBackend = {
    isEditorsChild: true,

    async createSession() {
      const session = await client.sessions.create({ appName, userId: user }).catch((error: unknown) => {
        // Only the server can tell a key, which has to name a user, from a token.
        if (user !== undefined || !hasCode(error, 'invalid_request')) throw error;
        return client.sessions.create({ appName, userId: userInfo().username });
      });
      return session.sessionId;
    },

    async *history(sessionId) {
      const session = await client.sessions.get(sessionId);
      if (session.appName !== appName || session.userId !== (user ?? session.userId))
        throw notFound('session', sessionId);
      yield* client.sessions.events(sessionId);
    },

    run: (sessionId, parts, clientTools, signals) =>
      relay((signal) => client.runs.start(sessionId, { newMessage: { parts }, clientTools }, { signal }), signals),

    resume: ({ invocationId, after }, answers, signals) =>
      relay(async (signal) => {
        if (answers.length > 0) {
          const resumed = await client.runs.resume(invocationId, answers, { after, signal }).catch((error: unknown) => {
            if (!hasCode(error, 'pause_closed')) throw error;
          });
          if (resumed) return resumed;
        }
        if (signals.cancelled.aborted) await client.runs.cancel(invocationId);
        return client.runs.follow(invocationId, { after, signal });
      }, signals),

    async mayAnswer({ id, by }) {
      if (by === 'user') return true;
      for await (const open of client.pauses.list({ limit: 1000 })) if (open.id === id) return true;
      return false;
    },
  };
  return agentOn(backend, options);
}
