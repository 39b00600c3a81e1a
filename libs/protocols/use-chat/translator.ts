import {
  addUsage,
  type ArgumentsDelta,
  callsOf,
  type Delta,
  type EventOf,
  type FunctionCall,
  NO_USAGE,
  type Pause,
  reasoningOf,
  renderJson,
  type SessionEvent,
  type StoredEvent,
  textOf,
} from '#core';
import { resolveAnswer } from '#engine/answer';
import { conversationOf } from '#engine/place';
import { wordsOf } from '../pause-words.ts';
import type { UiMessage } from './request.ts';
import { openPausesIn, toolCallIdIn, toolCallIdOf } from './run-log.ts';
import { type Chunk, Step } from './step.ts';

export interface Audience {
  /** The assistant's message that the stream goes on with. */
  continued?: UiMessage;
  mayAnswer(pause: Pause): boolean;
}

const FINISH_REASONS: Record<string, string> = { length: 'length', filter: 'content-filter' };

/** One run as one assistant message. What an agent tool or a map's item says to itself is left out. */
export class ChatTranslator {
  private out: Chunk[] = [];
  private readonly step = new Step((chunk) => this.out.push(chunk));
  /** The calls that the client has, without a result. */
  private readonly unsettled = new Set<string>();
  /** The approvals that the client was asked for. */
  private readonly asked = new Set<string>();
  private hasStarted = false;
  private hasAnswered = false;
  private finishReason = 'stop';

  /** `run` holds the log from the run's start, at least as far as the events that are translated. */
  constructor(
    private readonly run: readonly StoredEvent[],
    private readonly audience: Audience,
  ) {
    for (const { toolCallId, state, preliminary, approval } of audience.continued?.parts ?? []) {
      if (toolCallId && (preliminary || !state?.startsWith('output-'))) this.unsettled.add(toolCallId);
      if (approval) this.asked.add(approval.id);
    }
  }

  translate(event: SessionEvent): Chunk[] {
    this.out = [];
    if (!this.hasStarted) this.start(event);
    if (event.type === 'tool.result') this.result(event);
    else if (event.type === 'resume') this.resume(event);
    else if (!conversationOf(event)) this.own(event);
    return this.out;
  }

  /** A message that answers a question joins the run that asked, whose id an earlier message of the client has. */
  private start({ type, runId }: SessionEvent): void {
    this.hasStarted = true;
    const messageId = this.audience.continued?.id ?? (type === 'run.started' ? runId : crypto.randomUUID());
    this.out.push({ type: 'start', messageId });
  }

  private own(event: SessionEvent): void {
    if (event.type === 'delta') this.write(event, event.kind, event.text);
    else if (event.type === 'tool.args') this.writeArguments(event);
    else if (event.type === 'message' && event.content.role === 'model' && !event.isQuiet) this.message(event);
    else if (event.type === 'retry') this.step.drop(event.scope);
    else if (event.type === 'custom') this.step.add({ type: `data-${event.name}`, data: event.value });
    else if (event.type === 'run.waiting') this.wait(event);
    else if (event.type === 'run.finished') this.finish(event);
    else if (event.type === 'tool.progress' && event.call) {
      const toolCallId = toolCallIdOf(event.call, this.run);
      if (this.unsettled.has(toolCallId))
        this.step.add({ type: 'tool-output-available', toolCallId, output: event.progress, preliminary: true });
    }
  }

  private write(
    { id, scope, author }: Pick<Delta, 'id' | 'scope' | 'author'>,
    kind: Delta['kind'],
    delta: string,
  ): void {
    const draft = this.step.draft(id, scope);
    if (!draft.opened.has(kind)) {
      draft.opened.add(kind);
      this.step.add({ type: `${kind}-start`, id, providerMetadata: scope && { keelson: { author } } }, draft);
    }
    this.step.add({ type: `${kind}-delta`, id, delta }, draft);
  }

  private writeArguments(event: ArgumentsDelta & { runId: string }): void {
    const { id, scope, index, name, text } = event;
    const draft = this.step.draft(id, scope);
    const toolCallId = toolCallIdIn(event, index);
    if (!draft.calls.has(index))
      this.step.add({ type: 'tool-input-start', toolCallId, toolName: name, providerExecuted: true }, draft);
    draft.calls.add(index);
    this.step.add({ type: 'tool-input-delta', toolCallId, inputTextDelta: text }, draft);
  }

  private message(event: EventOf<'message'>): void {
    const { id = String(event.seq), scope, author, content, sources = [] } = event;
    const calls = callsOf(content.parts);
    const begun = [...(this.step.drafts.get(id)?.calls ?? [])];
    if (event.rejected || begun.some((index) => index >= calls.length)) this.step.drop(scope);
    if (event.rejected) return;
    const draft = this.step.draft(id, scope);
    // One that is read from the log has had no deltas.
    const whole = [
      ['reasoning', reasoningOf(content.parts)],
      ['text', textOf(content.parts)],
    ] as const;
    for (const [kind, text] of whole) {
      if (text && !draft.opened.has(kind)) this.write({ id, scope, author }, kind, text);
      if (draft.opened.has(kind)) this.step.add({ type: `${kind}-end`, id });
    }
    this.step.drafts.delete(id);
    for (const [index, call] of calls.entries()) this.call(toolCallIdIn(event, index), call, true);
    for (const [i, { url, title }] of sources.entries()) {
      const source = url
        ? { type: 'source-url', url, title }
        : { type: 'source-document', mediaType: 'text/plain', title: title ?? '' };
      this.step.add({ ...source, sourceId: `${id}:${i}` });
    }
    this.hasAnswered ||= event.turnComplete === true;
    this.finishReason = FINISH_REASONS[event.finishReason ?? ''] ?? 'stop';
  }

  /** The client runs every call that is not `providerExecuted`, so a call is ours until it pauses for the client. */
  private call(toolCallId: string, { name, args }: FunctionCall, providerExecuted: boolean): void {
    this.unsettled.add(toolCallId);
    this.step.openCalls.add(toolCallId);
    this.step.add({ type: 'tool-input-available', toolCallId, toolName: name, input: args, providerExecuted });
  }

  private resume({ answer: { pauseId, decision, reason } }: EventOf<'resume'>): void {
    if (this.asked.has(pauseId))
      this.step.add({ type: 'tool-approval-response', approvalId: pauseId, approved: decision === 'approve', reason });
  }

  private result({ call, error, response }: EventOf<'tool.result'>): void {
    const toolCallId = toolCallIdOf(call, this.run);
    this.step.openCalls.delete(toolCallId);
    if (!this.unsettled.delete(toolCallId)) return;
    const resume =
      error?.code === 'denied'
        ? this.run.findLast((event) => event.type === 'resume' && event.call === call)
        : undefined;
    if (resume?.type === 'resume' && resume.answer.decision === 'deny' && this.asked.has(resume.answer.pauseId))
      this.step.add({ type: 'tool-output-denied', toolCallId });
    else if (error) this.step.add({ type: 'tool-output-error', toolCallId, errorText: error.message });
    else this.step.add({ type: 'tool-output-available', toolCallId, output: response });
  }

  private wait(event: EventOf<'run.waiting'>): void {
    for (const { call, pause } of openPausesIn(this.run)) {
      const toolCallId = toolCallIdOf(call, this.run);
      const isForClient = pause.kind === 'client_tool' || pause.kind === 'input';
      // The client still has it from an earlier reply, and would run it a second time.
      if (
        isForClient &&
        this.audience.continued?.parts.some((part) => part.toolCallId === toolCallId && part.providerExecuted === false)
      )
        continue;
      if (isForClient || !this.unsettled.has(toolCallId)) this.call(toolCallId, pause.call, !isForClient);
      if (isForClient) continue;
      if (this.audience.mayAnswer(pause))
        this.step.add({
          type: 'tool-approval-request',
          approvalId: pause.id,
          toolCallId,
          reason: wordsOf(pause) || undefined,
        });
      else this.step.add({ type: 'data-pause', id: pause.id, data: pause });
    }
    this.end(event, 'waiting', 'tool-calls');
  }

  private finish(event: EventOf<'run.finished'>): void {
    const output = this.hasAnswered ? undefined : resolveAnswer(event.answer, this.run);
    if (output !== undefined && !this.audience.continued?.parts.some(({ text }) => text === output)) {
      const parts = [{ text: renderJson(output) }];
      this.message({ ...event, type: 'message', content: { role: 'model', parts } });
    }
    this.end(event, event.status, event.error ? 'error' : event.status === 'cancelled' ? 'other' : this.finishReason);
    // The client reads nothing after an error.
    if (event.error) this.out.push({ type: 'error', errorText: event.error.message });
  }

  private end({ runId }: StoredEvent, status: string, finishReason: string): void {
    let usage = NO_USAGE;
    for (const event of this.run)
      if (event.runId === runId && 'usage' in event && event.usage) usage = addUsage(usage, event.usage);
    this.step.end();
    this.out.push({ type: 'finish', finishReason, messageMetadata: { invocationId: runId, status, usage } });
  }
}
