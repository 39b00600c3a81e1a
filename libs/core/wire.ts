import type { Content } from './content.ts';
import type { Failure } from './errors.ts';
import type { EndStatus, MessageBody, SessionEvent } from './events.ts';
import type { Json, JsonObject } from './json.ts';
import type { PromptMessage, Source } from './model.ts';
import type { Answer, Answerer, Pause } from './pause.ts';
import type { Usage } from './usage.ts';

export type RunStatus = 'queued' | 'running' | 'waiting' | EndStatus;

export interface Run {
  invocationId: string;
  sessionId: string;
  status: RunStatus;
  output?: Json;
  usage: Usage;
  artifacts: { name: string; version: number }[];
  pauses: Pause[];
  error?: Failure;
}

interface CommonFields {
  id: string;
  /** Absent on events that are not stored. */
  seq?: number;
  time: number;
  invocationId: string;
  branch: string;
  scope?: string;
  author: string;
  partial: boolean;
  turnComplete: boolean;
  interrupted: boolean;
  actions: { stateDelta: JsonObject; artifactDelta: Record<string, number>; escalate: boolean };
  content?: Content;
  errorCode?: string;
  errorMessage?: string;
}

interface CallName {
  id: string;
  name: string;
}

type OwnFields =
  | { type: 'delta'; offset: number; content: Content }
  | { type: 'tool.args'; call: { index: number; name: string }; offset: number; text: string }
  | {
      type: 'message';
      content: Content;
      model?: string;
      finishReason?: MessageBody['finishReason'];
      usage?: Usage;
      sources?: Source[];
      output?: Json;
      rejected?: string;
      requestId?: string;
      /** It is no part of the answer, and has no deltas. */
      quiet?: true;
    }
  | { type: 'tool.started'; call: CallName; taskId?: string }
  | { type: 'tool.progress'; call?: CallName; progress: Json }
  /** `taskId` is of a call that outlives its run while it awaits staff. A `notification` brings its result. */
  | { type: 'tool.result'; call: CallName; content: Content; outcomeUnknown?: true; taskId?: string; usage?: Usage }
  | { type: 'notification'; taskId: string; call: CallName; content: Content; outcomeUnknown?: true; usage?: Usage }
  | { type: 'compaction'; reaches: number; items: number; usage?: Usage }
  | { type: 'rewind'; to: number }
  | { type: 'transcript'; messages: PromptMessage[] }
  | { type: 'decision'; key: string; value?: boolean }
  | { type: 'custom'; name: string; value: Json }
  | { type: 'pause'; pause: Pause }
  | { type: 'resume'; answer: Answer; answeredBy: Answerer }
  | { type: 'retry'; reason: string }
  | { type: 'run.waiting'; status: 'waiting'; pauses: Pause[] }
  | { type: 'run.finished'; status: EndStatus }
  | { type: 'agent.finished'; status: EndStatus }
  | { type: 'run.started' }
  | { type: 'agent.started' }
  | { type: 'context' }
  | { type: 'state' };

/** An event as clients see it. Its `type` tells which further fields it has. */
export type WireEvent = CommonFields & OwnFields;

export type WireEventOf<Type extends WireEvent['type']> = Extract<WireEvent, { type: Type }>;

export function toWire(event: SessionEvent): WireEvent {
  const isStored = 'seq' in event;
  const error = 'error' in event ? event.error : undefined;
  return {
    id: ('id' in event && event.id) || (isStored ? `${event.runId}:${event.seq}` : crypto.randomUUID()),
    type: event.type,
    seq: isStored ? event.seq : undefined,
    time: event.time,
    invocationId: event.runId,
    branch: event.branch ?? '',
    scope: event.scope,
    author: event.author,
    partial: event.type === 'delta' || event.type === 'tool.args',
    turnComplete: event.type === 'message' && event.turnComplete === true,
    interrupted: event.type === 'message' && event.interrupted === true,
    actions: {
      stateDelta: (isStored && event.stateDelta) || {},
      artifactDelta: ('artifactDelta' in event && event.artifactDelta) || {},
      escalate: event.type === 'tool.result' && event.exitLoop === true,
    },
    errorCode: error?.code,
    errorMessage: error?.message,
    ...fieldsOf(event),
  } as WireEvent;
}

/** Listed one by one, so that what is ours alone (claims, pins, providers' signatures) cannot slip out. */
function fieldsOf(event: SessionEvent): Partial<OwnFields> | undefined {
  switch (event.type) {
    case 'delta': {
      const { text, offset } = event;
      return {
        offset,
        content: { role: 'model', parts: [event.kind === 'text' ? { text } : { reasoning: { text } }] },
      };
    }
    case 'tool.args':
      return { call: { index: event.index, name: event.name }, offset: event.offset, text: event.text };
    case 'message': {
      const { content, model, finishReason, usage, sources, output, rejected, requestId } = event;
      const parts = content.parts.map((part) => (part.replay ? { ...part, replay: undefined } : part));
      return {
        content: { role: content.role, parts },
        model,
        finishReason,
        usage,
        sources,
        output,
        rejected,
        requestId,
        quiet: event.isQuiet,
      };
    }
    case 'tool.started':
      return { call: { id: event.callId, name: event.name }, taskId: event.task?.id };
    case 'tool.progress':
      return { call: event.callId ? { id: event.callId, name: event.name! } : undefined, progress: event.progress };
    case 'tool.result': {
      const { callId: id, name, response, outcomeUnknown } = event;
      return {
        call: { id, name },
        content: { role: 'function', parts: [{ functionResponse: { id, name, response } }] },
        outcomeUnknown,
        taskId: event.task?.id,
        usage: event.usage,
      };
    }
    case 'notification': {
      const { taskId, functionCall, response, outcomeUnknown, usage } = event;
      const { id, name } = functionCall;
      return {
        taskId,
        call: { id, name },
        content: { role: 'user', parts: [{ data: response }] },
        outcomeUnknown,
        usage,
      };
    }
    case 'compaction':
      return { reaches: event.reaches, items: event.items, usage: event.usage };
    case 'rewind':
      return { to: event.to };
    case 'transcript':
      return { messages: event.messages };
    case 'decision':
      return { key: event.key, value: typeof event.value === 'boolean' ? event.value : undefined };
    case 'custom':
      return { name: event.name, value: event.value };
    case 'pause':
      return { pause: event.pause };
    case 'resume':
      return { answer: event.answer, answeredBy: event.answeredBy };
    case 'retry':
      return { reason: event.reason };
    case 'run.waiting':
      return { status: 'waiting', pauses: event.pauses };
    case 'run.finished':
    case 'agent.finished':
      return { status: event.status };
    case 'run.started':
    case 'agent.started':
    case 'context':
    case 'state':
      return undefined;
  }
}
