import { type Answer, type Json, parseIfJson, type Pause, type Tool } from '#core';
import { compileSchema } from '#platform/json-schema';

/** `findTool` gives the paused call's tool, which checks arguments that an approver changed. */
export async function faultIn(
  { decision, args, value }: Answer,
  pause: Pause,
  findTool: () => Promise<Tool | undefined>,
): Promise<{ field: string; problem: string } | undefined> {
  const isApproval = pause.kind === 'approval';
  if (isApproval && !decision) return { field: 'decision', problem: 'An approval takes "approve" or "deny".' };
  if (args && !(isApproval && decision === 'approve'))
    return { field: 'args', problem: 'Only an approval that is given takes arguments.' };
  if (args) {
    const problem = await (await findTool())?.check(args);
    return problem ? { field: 'args', problem } : undefined;
  }
  if (decision === 'deny' || isApproval || pause.kind === 'auth') return undefined;
  const problem =
    value === undefined
      ? 'Give a value, or decline with "decision": "deny".'
      : pause.schema && compileSchema(pause.schema)(value);
  return problem ? { field: 'value', problem } : undefined;
}

/** Words that do not fit the question's schema still reach the model, which can then ask again. */
export function replyTo({ schema }: Pause, text: string): { value: Json; decision?: 'deny'; reason?: string } {
  const check = schema && compileSchema(schema);
  const value = [text, parseIfJson(text)].find((candidate) => candidate !== undefined && !check?.(candidate));
  return value === undefined
    ? { decision: 'deny', value: text, reason: `The user's reply does not fit the schema. It was: ${text}` }
    : { value };
}
