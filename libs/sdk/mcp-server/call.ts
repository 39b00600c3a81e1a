import {
  type CallToolRequestParams,
  type CallToolResult,
  inputRequired,
  type InputRequiredResult,
  ProtocolError,
  ProtocolErrorCode,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { addAbortListener } from 'node:events';
import { KeelsonError, parseWith } from '#core';
import { CallArguments, resultOf } from '#protocols/mcp/agent-tool';
import { type Form, formOf } from '#protocols/mcp/forms';
import { type Log, logTroubles } from '#protocols/mcp/log-messages';
import { ProgressReporter } from '#protocols/mcp/progress';
import type { Tickets } from '#protocols/mcp/tickets';
import type { RunHandle } from '#runtime/run-handle';
import type { McpAgents } from './agents.ts';
import { unknownAgent } from './listings.ts';

/** The client of one call. */
export interface Peer {
  agents: McpAgents;
  tickets: Tickets;
  hasForms: boolean;
  log: Log;
  /** It wants the run stopped. Its merely going away is the request's own signal. */
  cancelled: AbortSignal;
  /** In the 2025 revision a question goes down the call's stream, and its answer is a request of its own. */
  push?: (id: string, form: Form) => Promise<void>;
}

/** Runs an agent until it ends, has questions for this client, or waits for someone else. */
export async function callAgent(
  params: CallToolRequestParams,
  request: ServerContext['mcpReq'],
  peer: Peer,
): Promise<CallToolResult | InputRequiredResult> {
  const { agents, tickets, cancelled } = peer;
  using progress = new ProgressReporter(request);
  const interrupted = AbortSignal.any([request.signal, cancelled]);
  let handle = await begin(params, request, peer);
  for (;;) {
    await watch(handle, progress, peer.log, interrupted);
    const { runId } = handle.stream;
    const run = await (cancelled.aborted ? agents.cancel(runId) : agents.view(runId));
    const mayAsk = peer.hasForms && run.status === 'waiting' && !interrupted.aborted;
    const questions = mayAsk ? agents.questionsOf(run, handle.session) : [];
    const [first] = questions;
    if (first && !peer.push) {
      const inputRequests = Object.fromEntries(
        questions.map((pause) => [pause.id, inputRequired.elicit(formOf(pause))]),
      );
      return inputRequired({ inputRequests, requestState: tickets.issue('round', { runId }) });
    }
    // Someone else may have answered since the stream ended.
    const hasMovedOn = run.status === 'running' && !interrupted.aborted;
    if (!first && !hasMovedOn) return resultOf(run);
    if (first) await peer.push?.(tickets.issue('question', { runId, pauseId: first.id }), formOf(first));
    handle = await agents.follow(params.name, runId, first?.id);
  }
}

async function begin(
  { name, arguments: given = {} }: CallToolRequestParams,
  request: ServerContext['mcpReq'],
  { agents, tickets }: Peer,
): Promise<RunHandle> {
  const state: unknown = request.requestState();
  if (state !== undefined) {
    const round = tickets.read('round', state);
    if (!round) throw new ProtocolError(ProtocolErrorCode.InvalidParams, 'This requestState was not issued to you.');
    return agents.follow(name, round.runId, await agents.answer(round.runId, request.inputResponses ?? {}));
  }
  if (!(await agents.has(name))) throw unknownAgent(name);
  const { message, sessionId, invocationId } = parseWith(CallArguments, given, 'invalid_arguments');
  return message === undefined ? agents.follow(name, invocationId!) : agents.send(name, message, sessionId);
}

async function watch({ stream }: RunHandle, progress: ProgressReporter, log: Log, signal: AbortSignal): Promise<void> {
  using _closing = addAbortListener(signal, () => stream.close());
  try {
    for await (const batch of stream) {
      const events = batch.map(({ event }) => event);
      progress.report(events);
      logTroubles(events, log);
    }
  } catch (error) {
    if (!(error instanceof KeelsonError)) throw error;
    // A model that sent its message again would have it answered twice.
    throw new KeelsonError(
      error.code,
      `${error.message} The run goes on: call with only the "invocationId" ${stream.runId}.`,
    );
  }
}
