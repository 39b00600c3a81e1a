import { callsOf, type Draft, hasCode, KeelsonError, type ModelReply, textOf, type TokenChunk, type Tool } from '#core';
import { isConcluding, type LlmNode } from './agent-node.ts';
import type { RunChild } from './child.ts';
import { withClientTools } from './client-tools.ts';
import { compact, isDue } from './compaction/compaction.ts';
import { applyMutators } from './compaction/pairing.ts';
import {
  BLOCKED,
  type Execution,
  type Outcome,
  requestOf,
  sourceContextOf,
  stateOf,
  type Steps,
  within,
} from './execution.ts';
import { concurrently } from './lanes.ts';
import { MessageDraft } from './message-draft.ts';
import { noteOf } from './note.ts';
import { countModelCall } from './run-limits.ts';
import type { CallRecord } from './run-record.ts';
import { renderTemplate } from './template.ts';
import { runCall } from './tool-call.ts';
import { GrowingTranscript, type Transcript } from './transcript.ts';

const MAX_REJECTED_ANSWERS = 3;

/** Saves a step the work of the one before. It changes no prompt. */
interface StepMemory {
  transcripts: GrowingTranscript;
  memo: Map<object, unknown>;
}

/** The one LLM loop. Each round looks only at the log, so it is the same when it continues a run. */
export async function* runLlm(node: LlmNode, execution: Execution, runChild: RunChild): Steps<Outcome> {
  const { host, run, place, signal } = execution;
  const record = run.executionAt(place);
  const memory: StepMemory = { transcripts: new GrowingTranscript(execution), memo: new Map() };
  for (;;) {
    signal.throwIfAborted();
    const last = record.lastMessage;
    if (last?.turnComplete) {
      const isSteered =
        !place.scope &&
        ((run.lastUserMessage?.seq ?? 0) > last.seq || (host.hasSteering() && record.steps < node.maxSteps));
      if (!isSteered) return { answer: last.seq };
    }

    const tools = withClientTools(await node.tools.list(sourceContextOf(execution)), run.started.clientTools);
    const open = record.calls
      .filter((call) => !call.result)
      .map((call) => (): Steps<void> => runCall(call, tools, execution, runChild));
    if (open.length > 0) {
      if ((yield* open.length === 1 ? open[0]!() : concurrently(host, open)) === BLOCKED) return BLOCKED;
      // A call may have changed the tool list.
      continue;
    }
    const conclusion = conclusionOf(record.calls, tools);
    if (conclusion) return conclusion;
    if (host.isYielding) return BLOCKED;

    assertMayStep(node, execution);
    // An agent that is writing a summary was given the messages as they are now.
    const isSummarising = record.children.length > 0 && !record.children.at(-1)!.finished;
    if (execution.forks.length === 0 && !execution.request && !isSummarising) host.deliverMessages();
    if (node.recall && record.steps === 0 && !execution.request && !run.hasContext.has(place.branch)) {
      const text = await node.recall(host.session, requestOf(execution));
      if (text) yield { type: 'context', ...place, text };
    }
    if ((yield* step(node, tools, memory, execution, runChild)) === BLOCKED) return BLOCKED;
  }
}

function conclusionOf(calls: readonly CallRecord[], tools: readonly Tool[]): Outcome | undefined {
  for (const { functionCall, result } of calls) {
    if (result?.exitLoop) return { exitLoop: true };
    const tool = result?.error ? undefined : tools.find(({ name }) => name === functionCall.name);
    if (!isConcluding(tool)) continue;
    const conclusion = tool.conclude(functionCall.args);
    if ('failure' in conclusion) throw new KeelsonError(conclusion.failure.code, conclusion.failure.message);
    return conclusion;
  }
  return undefined;
}

function assertMayStep({ name, maxSteps }: LlmNode, { run, place }: Execution): void {
  const { steps, rejections, lastMessage } = run.executionAt(place);
  if (rejections >= MAX_REJECTED_ANSWERS) {
    throw new KeelsonError(
      'invalid_output',
      `The agent "${name}" did not meet its outputSchema in ${rejections} tries: ${lastMessage?.rejected}`,
    );
  }
  if (steps >= maxSteps) {
    throw new KeelsonError(
      'max_steps',
      `The agent "${name}" used its ${maxSteps} steps without a final answer. Raise its maxSteps.`,
    );
  }
}

/** One model call, with a compaction before it if the prompt has grown too large, or after it if the provider says so. */
async function* step(
  node: LlmNode,
  tools: readonly Tool[],
  { transcripts, memo }: StepMemory,
  execution: Execution,
  runChild: RunChild,
): Steps<void> {
  const { compaction: policy } = node;
  let transcript = transcripts.current();
  let isRefused = false;
  for (;;) {
    if (policy && (isRefused || (await isDue(policy, node.model, transcript)))) {
      const occasion = { policy, transcript, tools, mutators: node.mutators, isRefused };
      if ((yield* compact(occasion, execution, runChild)) === BLOCKED) return BLOCKED;
      transcript = transcripts.current();
    }
    try {
      return yield* callModel(node, transcript, tools, memo, execution);
    } catch (error) {
      if (!policy || isRefused || !hasCode(error, 'context_too_long')) throw error;
      isRefused = true;
    }
  }
}

async function* callModel(
  node: LlmNode,
  { messages: history, counted }: Transcript,
  tools: readonly Tool[],
  memo: StepMemory['memo'],
  execution: Execution,
): Steps<void> {
  const { place, signal, host } = execution;
  countModelCall(execution);
  const messages = node.mutators ? await applyMutators(node.mutators, history, sourceContextOf(execution)) : history;
  const render = (): string | undefined => node.instruction && renderTemplate(node.instruction, stateOf(execution));
  const own = execution.forks.length > 0 ? await host.wakeups.pace(render, signal) : render();
  const instruction = [own, node.preamble, execution.run.started.briefing].filter(Boolean).join('\n\n') || undefined;
  let draft = new MessageDraft(place);
  try {
    const { streamsArguments, userBriefing } = execution.run.started;
    const request = {
      instruction,
      messages: userBriefing ? [noteOf(userBriefing), ...messages] : messages,
      counted: node.mutators ? undefined : counted,
      tools,
      outputSchema: node.output?.schema,
      streamsArguments,
      session: host.session,
      runId: execution.run.id,
      memo,
      signal,
    };
    const show = ({ type, text }: TokenChunk): void => execution.show(draft.add(type, text));
    for await (const chunk of within(execution, () => node.model.stream(request, show))) {
      if (chunk.type === 'reply') return yield messageOf(node, chunk.reply, draft, execution);
      if (chunk.type === 'retry') draft = new MessageDraft(place);
      if (chunk.type === 'arguments') yield draft.addArguments(chunk);
      else yield chunk.type === 'retry' ? { ...chunk, ...place } : draft.add(chunk.type, chunk.text);
    }
  } catch (error) {
    if (!signal.aborted) throw error;
    yield* draft.interrupted();
    throw signal.reason;
  }
  throw new KeelsonError('model_error', `The model of the agent "${node.name}" ended its stream without a reply.`);
}

function messageOf(
  { output, outputKey }: LlmNode,
  { parts, ...about }: ModelReply,
  draft: MessageDraft,
  { run, place }: Execution,
): Draft {
  const message = { ...draft.message(parts), ...about };
  if (callsOf(parts).length > 0) return message;
  const reading = output?.read(textOf(parts));
  if (reading && 'problem' in reading) return { ...message, rejected: reading.problem };
  const stateDelta = outputKey === undefined ? undefined : { [outputKey]: reading ? reading.value : textOf(parts) };
  const found = run.executionAt(place).sources;
  const sources = found.size > 0 ? [...(about.sources ?? []), ...found.values()] : about.sources;
  return { ...message, turnComplete: true, output: reading?.value, stateDelta, sources };
}
