import type { Interrupt, ResumeEntry, RunFinishedOutcome } from '@ag-ui/core';
import { z } from 'zod';
import { Answer, faultAt, type Json, JsonObject, type Pause } from '#core';
import { wordsOf } from '../../pause-words.ts';
import type { OpenPause } from './calls.ts';

const Verdict = z.object({
  approved: z.boolean(),
  editedArgs: JsonObject.optional().describe('Replaces the arguments.'),
  reason: Answer.shape.reason,
});
const VERDICT_SCHEMA = z.toJSONSchema(Verdict, { io: 'input' });

const REASONS: Record<Pause['kind'], string> = {
  approval: 'tool_call',
  input: 'input_required',
  auth: 'auth_required',
  client_tool: 'tool_call',
};

/** A frontend tool is no interrupt: the run has ended, and the client may go on with a result. */
export function outcomeOfWaiting(pauses: readonly OpenPause[]): RunFinishedOutcome {
  const interrupts = pauses.filter(({ pause }) => pause.kind !== 'client_tool').map(interruptOf);
  if (interrupts.length > 0) return { type: 'interrupt', interrupts };
  return { type: 'success', pendingToolCallIds: pauses.flatMap(({ toolCallId }) => toolCallId ?? []) };
}

function interruptOf({ pause, toolCallId, subagentRunId }: OpenPause): Interrupt {
  const { id, kind, by, url, schema, expiresAt, call } = pause;
  const isApproval = kind === 'approval';
  return {
    id,
    reason: REASONS[kind],
    message: wordsOf(pause) || (isApproval ? `Allow the call of ${call.name}?` : undefined),
    toolCallId,
    subagentRunId,
    responseSchema: isApproval ? VERDICT_SCHEMA : schema,
    expiresAt: expiresAt === undefined ? undefined : new Date(expiresAt * 1000).toISOString(),
    // Nobody should approve what they cannot see, even if the tool is hidden.
    metadata: { keelson: { kind, by, url, call: isApproval ? { name: call.name, args: call.args } : undefined } },
  };
}

/** `index` is the entry's, for faults. */
export function answerOf({ id: pauseId, kind }: Pause, { status, payload }: ResumeEntry, index: number): Answer {
  if (status === 'cancelled') return { pauseId, decision: 'deny' };
  if (kind !== 'approval') return { pauseId, value: payload as Json | undefined };
  const verdict = Verdict.safeParse(typeof payload === 'boolean' ? { approved: payload } : payload).data;
  if (!verdict)
    throw faultAt('invalid_answer', ['resume', index, 'payload'], 'An approval takes {"approved": true or false}.');
  const { approved, editedArgs: args, reason } = verdict;
  return approved ? { pauseId, decision: 'approve', args, reason } : { pauseId, decision: 'deny', reason };
}
