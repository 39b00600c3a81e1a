import { type Draft, type Ending, KeelsonError, type Transient, unixTime } from '#core';
import type { AgentNode } from './agent-node.ts';
import { resolveAnswer } from './answer.ts';
import { beginChild, endChild, isFailure, recordedFailure } from './child.ts';
import { runCode } from './code-agent.ts';
import {
  BLOCKED,
  type Blocked,
  type Execution,
  type Host,
  type Outcome,
  requestOf,
  stateOf,
  type Steps,
} from './execution.ts';
import { runLlm } from './llm-agent.ts';
import { runMap } from './map-agent.ts';
import { assertRunFits } from './run-limits.ts';
import type { RunRecord } from './run-record.ts';
import { runTeam } from './team-agent.ts';
import { runTool } from './tool-agent.ts';
import { runParallel, runRounds } from './workflow-agents.ts';

const EVENTS_AT_A_STRETCH = 500;

/**
 * Walks the tree from its root, for a new run and a continued one alike. `take` must add each draft to the log before it
 * returns. A failure is thrown.
 */
export async function runAgent(
  root: AgentNode,
  { run, host, signal }: { run: RunRecord; host: Host; signal: AbortSignal },
  take: (event: Draft | Transient) => void,
): Promise<Ending | Blocked> {
  const steps = runNode(root, { host, run, place: { author: run.started.author }, signal, forks: [], show: take });
  let breathedAt = run.size.events;
  for (;;) {
    const { done, value } = await steps.next();
    if (done) {
      if (value === BLOCKED) return BLOCKED;
      const { answer, stateDelta, artifactDelta, isUnsaid } = value;
      return { status: 'completed', answer, stateDelta, artifactDelta, isUnsaid };
    }
    take(value);
    // Thrown from here, it passes every agent that would collect a failure and go on.
    if (run.size.events > 0) assertRunFits(run);
    if (value.type === 'agent.started' && run.size.events > breathedAt + EVENTS_AT_A_STRETCH) {
      breathedAt = run.size.events;
      await host.wakeups.breathe();
    }
  }
}

function runNode(node: AgentNode, execution: Execution): Steps<Outcome> {
  node.admit?.(requestOf(execution));
  const steps = node.timeoutMs === undefined ? runKind(node, execution) : runTimed(node, node.timeoutMs, execution);
  // An LLM agent's `outputKey` is stored with its answer.
  return node.deliver || (node.outputKey !== undefined && node.type !== 'llm')
    ? deliverOutput(node, steps, execution)
    : steps;
}

function runKind(node: AgentNode, execution: Execution): Steps<Outcome> {
  switch (node.type) {
    case 'llm':
      return runLlm(node, execution, runChild);
    case 'sequential':
    case 'loop':
      return runRounds(node, execution, runChild);
    case 'parallel':
      return runParallel(node, execution, runChild);
    case 'map':
      return runMap(node, execution, runChild);
    case 'tool':
      return runTool(node, execution, runChild);
    case 'team':
      return runTeam(node, execution, runChild);
    case 'code':
      return runCode(node, execution, runChild);
  }
}

async function* runTimed(node: AgentNode, timeoutMs: number, execution: Execution): Steps<Outcome> {
  const { run, place, host } = execution;
  const now = unixTime();
  const secondsLeft = run.executionAt(place).beganAt + timeoutMs / 1000 - run.workingTime(now);
  const timeout = new KeelsonError('timeout', `The agent "${node.name}" timed out after ${timeoutMs} ms.`);
  if (secondsLeft <= 0) throw timeout;
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(timeout), secondsLeft * 1000);
  const signal = AbortSignal.any([execution.signal, deadline.signal]);
  const stop = (): void => clearTimeout(timer);
  // A walk that its host has given up never reaches `finally`.
  signal.addEventListener('abort', stop);
  try {
    const outcome = yield* runKind(node, { ...execution, signal });
    if (outcome === BLOCKED) host.wakeups.wakeBy(now + secondsLeft);
    return outcome;
  } finally {
    signal.removeEventListener('abort', stop);
    stop();
  }
}

async function* deliverOutput(node: AgentNode, steps: Steps<Outcome>, execution: Execution): Steps<Outcome> {
  const { host, run, place } = execution;
  const outcome = yield* steps;
  if (outcome === BLOCKED || outcome.transferTo !== undefined) return outcome;
  const output = resolveAnswer(outcome.answer, host.log.events);
  const isKept = output !== undefined && node.outputKey !== undefined && node.type !== 'llm';
  const stateDelta = isKept ? { ...outcome.stateDelta, [node.outputKey!]: output } : outcome.stateDelta;
  if (!node.deliver) return { ...outcome, stateDelta };
  const said = typeof outcome.answer === 'number' ? host.log.events[outcome.answer - host.log.from - 1] : undefined;
  const delivery = {
    session: host.session,
    output,
    parts: said?.type === 'message' ? said.content.parts : [],
    state: { ...stateOf(execution), ...stateDelta },
    artifacts: Object.fromEntries(run.executionAt(place).artifacts ?? []),
  };
  return { ...outcome, stateDelta, artifactDelta: await node.deliver(delivery) };
}

async function* runChild(node: AgentNode, execution: Execution): Steps<Outcome> {
  const { run, place, signal } = execution;
  signal.throwIfAborted();
  yield* beginChild(execution);
  const failure = recordedFailure(execution);
  if (failure) throw failure;
  const { finished } = run.executionAt(place);
  if (finished) return { answer: finished.answer, exitLoop: finished.exitLoop, transferTo: finished.transferTo };
  try {
    const outcome = yield* runNode(node, execution);
    if (outcome !== BLOCKED) yield { type: 'agent.finished', ...place, status: 'completed', ...outcome };
    return outcome;
  } catch (error) {
    // Whoever aborted an execution also closes it.
    if (!signal.aborted && isFailure(error)) yield* endChild(execution, error);
    throw error;
  }
}
