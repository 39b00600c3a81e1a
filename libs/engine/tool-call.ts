import {
  type CallResult,
  type Draft,
  hasCode,
  isRepeatable,
  type Json,
  KeelsonError,
  type PauseRequest,
  type TaskOrder,
  type Tool,
  unixTime,
  userContent,
} from '#core';
import { type AgentTool, isAgentTool } from './agent-node.ts';
import { resolveAnswer } from './answer.ts';
import { failedResult, identityOf, placeholderFor, refusalOf, resultDraft, unknownOutcome } from './call-result.ts';
import { type RunChild, isFailure } from './child.ts';
import { clear } from './clearance.ts';
import { BLOCKED, type Execution, historyOf, sourceContextOf, stateOf, type Steps, within } from './execution.ts';
import { invoke, type Surroundings } from './invocation.ts';
import { childPlace } from './place.ts';
import { type CallRecord, openPauseOf } from './run-record.ts';

/** Takes a call from wherever the log has it to its result. */
export async function* runCall(
  call: CallRecord,
  tools: readonly Tool[],
  execution: Execution,
  runChild: RunChild,
): Steps<void> {
  if (call.result) return;
  if (openPauseOf(call)) return BLOCKED;
  let result = call.started?.task ? undefined : yield* attempt(call, tools, execution, runChild);
  if (result === BLOCKED) return BLOCKED;
  const task = call.started?.task;
  if (task?.mode === 'background') result = placeholderFor(task);
  if (result) return yield resultDraft(call, result);
  return (await hasWorkerAnswered(call, execution)) ? undefined : BLOCKED;
}

/** The host adds a worker's result to the log. */
async function hasWorkerAnswered(call: CallRecord, { host, run, signal }: Execution): Promise<boolean> {
  // A map's items are events to come.
  if (!call.result) await host.wakeups.awaitResult(call.key, host.log.seq - run.started.seq + run.size.items, signal);
  signal.throwIfAborted();
  return call.result !== undefined;
}

export function idempotencyKeyOf(runId: string, call: string): string {
  return `${runId}:${call}`;
}

/** Returns nothing when it has handed the call to a worker. */
async function* attempt(
  call: CallRecord,
  tools: readonly Tool[],
  execution: Execution,
  runChild: RunChild,
): Steps<CallResult | undefined> {
  if (call.isInFlight && call.started?.unsafe)
    return unknownOutcome('The server stopped while this call was under way.');
  if (execution.host.isYielding && !call.started) return BLOCKED;
  const { name } = call.functionCall;
  const tool = tools.find((candidate) => candidate.name === name);
  if (!tool)
    return failedResult('unknown_tool', `There is no tool "${name}". Call only the tools that you were given.`);

  const clearance = await clear(call, tool, execution);
  execution.signal.throwIfAborted();
  if (clearance && 'refused' in clearance) return clearance.refused;
  if (clearance) {
    yield pauseDraft(call, clearance.ask);
    return BLOCKED;
  }

  const task = orderFor(tool);
  const isNested = !task && isAgentTool(tool);
  const unsafe = isNested || isRepeatable(tool) ? undefined : true;
  if (!call.started || unsafe) yield { type: 'tool.started', ...identityOf(call), task, unsafe };
  if (task) return undefined;
  if (isNested) return yield* consult(call, tool, execution, runChild);
  if (!tool.readOnly || execution.host.isStalled) await execution.host.committed();
  return yield* dispatch(call, tool, execution);
}

function orderFor({ execution = 'inline' }: Tool): TaskOrder | undefined {
  if (execution === 'inline') return undefined;
  const id = crypto.randomUUID();
  if (typeof execution === 'object') return { id, mode: 'foreground', ...execution };
  return { id, mode: execution === 'worker' ? 'foreground' : 'background' };
}

async function* dispatch(call: CallRecord, tool: Tool, execution: Execution): Steps<CallResult> {
  const { host, run } = execution;
  let asked = 0;
  let unanswered: PauseRequest | undefined;
  const ask = (request: PauseRequest): Json => {
    const resume = call.questions[asked++]?.resume;
    unanswered ??= resume ? undefined : request;
    const refusal = resume ? refusalOf(resume) : { code: 'paused', message: 'The call waits for an answer.' };
    if (refusal) throw new KeelsonError(refusal.code, refusal.message);
    return structuredClone(resume?.answer.value ?? null);
  };
  const around: Surroundings = {
    ...sourceContextOf(execution),
    runId: run.id,
    idempotencyKey: idempotencyKeyOf(run.id, call.key),
    state: stateOf(execution),
    ask,
    progress: (progress) => host.report({ type: 'tool.progress', ...identityOf(call), progress }),
    history: () => historyOf(host),
  };
  const result = await within(execution, () => invoke(tool, call.functionCall.args, around), call.key);
  if (!unanswered) return result;
  yield pauseDraft(call, unanswered);
  return BLOCKED;
}

async function* consult(
  call: CallRecord,
  tool: AgentTool,
  execution: Execution,
  runChild: RunChild,
): Steps<CallResult> {
  // The agent's own clock, unlike a call's, goes on when the run is continued.
  const { timeoutMs } = tool;
  const agent = timeoutMs
    ? { ...tool.agent, timeoutMs: Math.min(timeoutMs, tool.agent.timeoutMs ?? Infinity) }
    : tool.agent;
  const place = childPlace(execution.place, tool.agent.name, `@${call.key}`);
  const child = {
    ...execution,
    place,
    isInLoop: false,
    request: userContent(call.functionCall.args['request'] ?? ''),
  };
  try {
    const outcome = yield* runChild(agent, child);
    if (outcome === BLOCKED) return BLOCKED;
    return { response: { result: resolveAnswer(outcome.answer, execution.host.log.events) ?? null } };
  } catch (error) {
    if (execution.signal.aborted || !isFailure(error)) throw error;
    return failedResult(hasCode(error, 'timeout') ? 'timeout' : 'tool_error', error.message);
  }
}

function pauseDraft(
  { key, place, functionCall }: CallRecord,
  { expiresIn, by = 'user', ...request }: PauseRequest,
): Draft {
  const expiresAt = expiresIn === undefined ? undefined : unixTime() + expiresIn;
  const pause = { id: crypto.randomUUID(), ...request, by, branch: place.branch ?? '', call: functionCall, expiresAt };
  return { type: 'pause', ...place, call: key, pause };
}
