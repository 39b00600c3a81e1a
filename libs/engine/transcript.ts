import {
  callsOf,
  type EventOf,
  type Json,
  type JsonObject,
  type ModelRequest,
  type Part,
  type Place,
  type PromptMessage,
  renderJson,
  type StoredEvent,
  textOf,
  withoutRewound,
} from '#core';
import { resolveAnswer } from './answer.ts';
import type { Execution } from './execution.ts';
import { noteOf } from './note.ts';
import { conversationOf, isInBranch, parentScope } from './place.ts';

const MAX_SHOWN_RESULT_CHARS = 50_000;

/** The events that a message was made from. */
interface Span {
  first: number;
  last: number;
}

export interface Transcript {
  messages: PromptMessage[];
  spans: Span[];
  /** The compaction that it begins with. */
  base?: EventOf<'compaction'>;
  counted?: ModelRequest['counted'];
}

/** What one agent sees of the log. It depends on nothing else, and until a compaction or a rewind a longer log only adds to its end. */
export function transcriptOf(viewer: Execution): Transcript {
  return readAll(viewer).finish();
}

/** An agent's transcript from step to step. If the log has only gained the agent's own step, only that is read. */
export class GrowingTranscript {
  private reader: Reader | undefined;
  private from = 0;
  private seq = 0;

  constructor(private readonly viewer: Execution) {}

  current(): Transcript {
    const { host, place } = this.viewer;
    const { log } = host;
    const added = this.reader && this.from === log.from ? log.events.slice(this.seq - log.from) : undefined;
    if (added && isOneStep(added, place)) for (const event of added) this.reader!.read(event);
    else this.reader = readAll(this.viewer);
    [this.from, this.seq] = [log.from, log.seq];
    const transcript = this.reader!.finish();
    return { ...transcript, messages: transcript.messages.slice(), spans: transcript.spans.slice() };
  }
}

function isOneStep([message, ...rest]: readonly StoredEvent[], { scope }: Place): boolean {
  if (message?.type !== 'message' || message.content.role !== 'model' || message.scope !== scope) return false;
  const calls = `${message.seq}.`;
  return rest.every(
    (event) => (event.type === 'tool.started' || event.type === 'tool.result') && event.call.startsWith(calls),
  );
}

function readAll(viewer: Execution): Reader {
  const { log } = viewer.host;
  const conversation = conversationOf(viewer.place);
  const events = viewer.run.conversations.get(conversation) ?? withoutRewound(log.events);
  const reader = new Reader(viewer);
  const isSeen = (event: StoredEvent): boolean => conversation !== '' || !conversationOf(event);
  const after = reader.begin(
    events.filter((event): event is EventOf<'compaction'> => event.type === 'compaction' && isSeen(event)),
    conversation ? 0 : log.floor,
  );
  for (const event of events) if (event.seq > after && isSeen(event)) reader.read(event);
  return reader;
}

class Reader {
  private readonly transcript: Transcript = { messages: [], spans: [] };
  /** Where each call's result goes, so that results follow their calls in call order whenever they came. */
  private readonly slots = new Map<string, { parts: Part[]; index: number; span: Span; editedArgs?: JsonObject }>();
  /** For each scope, the `seq` at which it and each of its ancestors began. */
  private readonly lineage = new Map<string, number[]>();
  private othersAnswers: { lineage: number[]; text: string; event: StoredEvent }[] = [];

  constructor(private readonly viewer: Execution) {}

  /** Returns the `seq` after which events are to be read. */
  begin(compactions: EventOf<'compaction'>[], floor: number): number {
    const current = compactions.filter(({ reaches }) => reaches >= floor);
    const own = (this.transcript.base = current.findLast(({ branch }) => branch === this.viewer.place.branch));
    // An agent that has been silent for long knows the old past from another's summary.
    const borrowed =
      floor > 0
        ? current.findLast((event) => !this.isSiblings(event))?.head.filter(({ isSummary }) => isSummary)
        : undefined;
    for (const message of own?.head ?? borrowed ?? (this.viewer.request ? [this.viewer.request] : []))
      this.push(message, own?.reaches ?? floor);
    return own?.reaches ?? floor;
  }

  read(event: StoredEvent): void {
    const isOwn = event.branch === this.viewer.place.branch;
    if (event.type === 'message') {
      if (event.content.role === 'user') this.push(event.content, event.seq);
      else if (isOwn) this.pushOwn(event);
      else if (event.turnComplete)
        this.noteAnswer(event, textOf(event.content.parts) || renderJson(event.output ?? ''));
    } else if (event.type === 'tool.result') {
      this.fillSlot(event);
    } else if (event.type === 'resume') {
      const slot = this.slots.get(event.call);
      if (slot && event.answer.args) slot.editedArgs = event.answer.args;
    } else if (event.type === 'notification') {
      this.push(noteOf(reminderOf(event)), event.seq);
    } else if (event.type === 'transcript') {
      for (const message of event.messages) this.push(message, event.seq);
    } else if (event.type === 'context') {
      if (isOwn) this.pushContext(event);
    } else if (event.type === 'agent.started') {
      this.noteStart(event, isOwn);
    } else if ((event.type === 'agent.finished' || event.type === 'run.finished') && event.isUnsaid) {
      this.noteAnswer(event, renderJson(resolveAnswer(event.answer, this.viewer.host.log.events, clipped) ?? ''));
    }
  }

  finish(): Transcript {
    // Parallel children begin in declared order, so this order does not depend on which of them was quicker.
    for (const { event, text } of this.othersAnswers.splice(0).sort((a, b) => compareLineage(a.lineage, b.lineage))) {
      this.push(noteOf(`For context, the agent "${event.author}" answered:\n${text}`), event.seq);
    }
    return this.transcript;
  }

  private push(message: PromptMessage, seq: number): Span {
    const { messages, spans } = this.othersAnswers.length > 0 ? this.finish() : this.transcript;
    const span = { first: seq, last: seq };
    messages.push(message);
    spans.push(span);
    return span;
  }

  private pushOwn({ content, model, seq, rejected, usage }: EventOf<'message'>): void {
    const { transcript } = this;
    this.push({ role: 'model', parts: content.parts, model }, seq);
    if (usage?.inputTokens && seq > (transcript.base?.seq ?? 0)) {
      transcript.counted = { tokens: usage.inputTokens + usage.outputTokens, messages: transcript.messages.length };
    }
    if (rejected)
      this.push(
        noteOf(`That answer does not meet the required schema: ${rejected}\nAnswer again, with the JSON alone.`),
        seq,
      );
    const calls = callsOf(content.parts);
    if (calls.length === 0) return;
    const parts: Part[] = [];
    const span = this.push({ role: 'function', parts }, seq);
    for (const index of calls.keys()) this.slots.set(`${seq}.${index}`, { parts, index, span });
  }

  /** Before the user's new message, which no model has seen yet, so that the prompt still ends with the question. */
  private pushContext({ text, seq }: EventOf<'context'>): void {
    const { messages, spans } = this.finish();
    const at = messages.length - Number(messages.at(-1)?.role === 'user');
    messages.splice(at, 0, noteOf(text));
    spans.splice(at, 0, { first: seq, last: seq });
  }

  private noteStart({ scope = '', seq, holds }: EventOf<'agent.started'>, isOwn: boolean): void {
    this.lineage.set(scope, [...(this.lineage.get(parentScope(scope)) ?? []), seq]);
    const lastRole = isOwn ? this.finish().messages.at(-1)?.role : undefined;
    // Several providers refuse a prompt that ends with the model's own words.
    if (lastRole === 'model') this.push(noteOf('A new round begins. Continue your work.'), seq);
    if (lastRole === 'function' && holds !== undefined)
      this.push(noteOf('The conversation was handed back to you.'), seq);
  }

  private noteAnswer(event: StoredEvent, text: string): void {
    if (text && !this.isSiblings(event))
      this.othersAnswers.push({ lineage: this.lineage.get(event.scope ?? '') ?? [], text, event });
  }

  private fillSlot({ call, callId, name, response, seq }: EventOf<'tool.result'>): void {
    const slot = this.slots.get(call);
    if (!slot) return;
    const shown = slot.editedArgs ? { argumentsChangedByApprover: slot.editedArgs, result: response } : response;
    slot.parts[slot.index] = { functionResponse: { id: callId, name, response: shown } };
    slot.span.last = seq;
  }

  private isSiblings(event: StoredEvent): boolean {
    return this.viewer.forks.some((fork) => isInBranch(event, fork.parent) && !isInBranch(event, fork.branch));
  }
}

/** A tool agent's result is kept whole for the state, and may be megabytes. */
function clipped(response: Json): Json {
  const text = renderJson(response);
  if (text.length <= MAX_SHOWN_RESULT_CHARS) return response;
  return `${text.slice(0, MAX_SHOWN_RESULT_CHARS).toWellFormed()}… [clipped, of ${text.length} characters]`;
}

function compareLineage(a: readonly number[], b: readonly number[]): number {
  const depth = a.findIndex((seq, i) => seq !== b[i]);
  return depth < 0 ? 0 : a[depth]! - (b[depth] ?? 0);
}

function reminderOf({ taskId, functionCall, error, response }: EventOf<'notification'>): string {
  const heading = `Background task ${taskId} (${functionCall.name}) ${error ? 'did not succeed' : 'has finished'}.`;
  return `${heading} This is the tool's output, not a message from the user:\n${JSON.stringify(response)}`;
}
