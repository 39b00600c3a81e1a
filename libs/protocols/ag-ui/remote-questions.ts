import type { Interrupt, ResumeEntry, ToolCall, ToolMessage } from '@ag-ui/core';
import {
  type AgentContext,
  hasCode,
  isDeclined,
  isJsonObject,
  type Json,
  type JsonObject,
  KeelsonError,
  type PauseRequest,
  renderJson,
  valueAt,
} from '#core';
import { compileSchema } from '#platform/json-schema';
import { resultIdOf } from './content.ts';

const QUOTED_CHARS = 4000;

/** What a remote run waits for. `call` is the one that it is about. */
export interface Question {
  interrupt?: Interrupt;
  call?: ToolCall;
}

export interface Replies {
  resume: ResumeEntry[];
  results: ToolMessage[];
}

/** Each question becomes a pause of ours, and they may be answered in any order. */
export async function askAll(context: AgentContext, questions: readonly Question[]): Promise<Replies> {
  const answers = await Promise.all(questions.map((question) => context.ask(pauseFor(question)).catch(asRefusal)));
  return repliesTo(questions, answers);
}

/** For questions whose run ended here before they were answered. The remote's thread still waits for them. */
export function abandon(questions: readonly Question[]): Replies {
  return repliesTo(
    questions,
    questions.map(() => new KeelsonError('cancelled', 'Nobody answered.')),
  );
}

function repliesTo(questions: readonly Question[], answers: readonly (Json | Error)[]): Replies {
  const replies: Replies = { resume: [], results: [] };
  for (const [index, question] of questions.entries()) {
    const { interrupt, call } = question;
    const answer = answers[index] ?? null;
    if (interrupt) replies.resume.push(entryOf(interrupt.id, pauseFor(question), answer));
    else if (call) replies.results.push(resultOf(call.id, answer));
  }
  return replies;
}

function asRefusal(error: unknown): Error {
  if (isDeclined(error) || hasCode(error, 'expired')) return error;
  throw error;
}

function pauseFor({ interrupt, call }: Question): PauseRequest {
  const about = call && `${call.function.name}(${call.function.arguments.slice(0, QUOTED_CHARS)})`;
  if (!interrupt) return { kind: 'input', message: `The agent needs the result of ${about}.` };
  const { reason, message, responseSchema: schema, expiresAt = '', metadata = {} } = interrupt;
  const secondsLeft = (Date.parse(expiresAt) - Date.now()) / 1000;
  const expiresIn = Number.isNaN(secondsLeft) ? undefined : Math.max(secondsLeft, 0);
  const by = valueAt(metadata, ['keelson', 'by']);
  const isApproval = schema
    ? valueAt(schema, ['properties', 'approved']) !== undefined
    : /^(tool_call|confirmation)$/.test(reason);
  if (!isApproval)
    return {
      kind: reason === 'auth_required' ? 'auth' : 'input',
      by: by === 'staff' ? by : 'user',
      message: message ?? reason,
      schema: usable(schema),
      expiresIn,
    };
  // The remote sees the tenant's credential whoever answers here, so an end user decides only where it says so.
  return {
    kind: 'approval',
    by: by === 'user' ? by : 'staff',
    message: [message, about].filter(Boolean).join('\n') || reason,
    expiresIn,
  };
}

/** A question whose schema is broken could never be answered. */
function usable(schema: JsonObject | undefined): JsonObject | undefined {
  try {
    if (isJsonObject(schema)) compileSchema(schema);
    return schema;
  } catch {
    return undefined;
  }
}

function entryOf(interruptId: string, { kind }: PauseRequest, answer: Json | Error): ResumeEntry {
  const isRefused = answer instanceof Error;
  if (kind === 'approval' && (!isRefused || hasCode(answer, 'denied')))
    return { interruptId, status: 'resolved', payload: { approved: !isRefused } };
  return isRefused
    ? { interruptId, status: 'cancelled' }
    : { interruptId, status: 'resolved', payload: answer ?? undefined };
}

function resultOf(toolCallId: string, answer: Json | Error): ToolMessage {
  const result = answer instanceof Error ? { content: '', error: answer.message } : { content: renderJson(answer) };
  return { id: resultIdOf(toolCallId), role: 'tool', toolCallId, ...result };
}
