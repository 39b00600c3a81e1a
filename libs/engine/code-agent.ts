import { type AgentReply, KeelsonError, messageOf, renderJson, textOf, toJson } from '#core';
import type { CodeNode } from './agent-node.ts';
import type { RunChild } from './child.ts';
import { CodePass } from './code-context.ts';
import { BLOCKED, type Execution, type Outcome, type Steps } from './execution.ts';
import { MessageDraft } from './message-draft.ts';

/** Runs the function until it returns, throws, or waits for nothing but blocked operations. */
export async function* runCode(node: CodeNode, outer: Execution, runChild: RunChild): Steps<Outcome> {
  const { run, place } = outer;
  const record = run.executionAt(place);
  if (record.lastMessage?.turnComplete) return { answer: record.lastMessage.seq };

  // The function reads the history without waiting.
  await outer.host.recallPast?.();
  const pass = new CodePass(node, outer, runChild);
  let ending: (AgentReply & { failure?: KeelsonError }) | undefined;
  const wake = (): void => pass.lanes.wake();
  const end = (result: NonNullable<typeof ending>): void => {
    ending = { ...result };
    pass.isOver = true;
    wake();
  };
  const context = pass.context();
  Promise.try(() => node.agent.run(context)).then(end, (error: unknown) => end({ failure: asFailure(error, node) }));
  outer.signal.addEventListener('abort', wake);
  try {
    yield* pass.lanes.drive(() => !ending && !pass.fatal && !outer.signal.aborted);
  } finally {
    outer.signal.removeEventListener('abort', wake);
    pass.isOver = true;
  }

  const draft = pass.takeDraft();
  const failure = outer.signal.aborted ? { error: outer.signal.reason as unknown } : pass.fatal;
  if (failure || ending?.failure) {
    yield* draft?.interrupted() ?? [];
    throw failure ? failure.error : ending?.failure;
  }
  // A step that the function did not await must still get its result.
  if (!ending || [...record.ownCalls.values()].some((call) => !call.result)) {
    // The next pass writes the message again, and may go on with it.
    if (draft) yield { type: 'retry', ...place, reason: 'The agent waits for one of its steps.' };
    return BLOCKED;
  }

  const output = ending.output === undefined ? undefined : toJson(ending.output);
  const answer = draft ?? new MessageDraft(place);
  const parts = [...answer.parts, ...(ending.parts ?? [])];
  if (!textOf(parts) && output !== undefined) parts.push({ text: renderJson(output) });
  yield { ...answer.message(parts), turnComplete: true, output, stateDelta: pass.root.stateDelta };
  return { answer: record.lastMessage!.seq };
}

function asFailure(error: unknown, { name }: CodeNode): KeelsonError {
  return error instanceof KeelsonError
    ? error
    : new KeelsonError('agent_error', `The agent "${name}" failed: ${messageOf(error)}`, { cause: error });
}
