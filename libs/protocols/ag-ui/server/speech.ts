import type { Metadata } from '@ag-ui/core';
import {
  type ArgumentsDelta,
  callsOf,
  canonicalJson,
  parseIfJson,
  type Delta,
  type FunctionCall,
  type Part,
  reasoningOf,
  textOf,
} from '#core';
import { argumentsOf } from '../content.ts';
import type { AgUiEvent } from '../events.ts';
import type { Outlet } from './outlet.ts';

/** Providers repeat their own ids from turn to turn, and a client would take two such calls for one. */
export function callIdOf(messageId: string, index: number | string): string {
  return `${messageId}_${index}`;
}

export function reasoningIdOf(messageId: string): string {
  return `${messageId}_reasoning`;
}

/** One message of a model, from its first delta until it is stored or given up. */
export class Speech {
  private readonly said = { text: '', reasoning: '' };
  private readonly calls = new Map<number, { name: string; text: string }>();
  private readonly reasoningId: string;
  private openers: Partial<Record<Delta['kind'], AgUiEvent[]>> = {};

  constructor(
    private readonly outlet: Outlet,
    readonly id: string,
    private readonly subagentRunId: string | undefined,
    private readonly name: string | undefined,
  ) {
    this.reasoningId = reasoningIdOf(id);
  }

  add(kind: Delta['kind'], delta: string): void {
    if (!delta) return;
    const { outlet, subagentRunId } = this;
    if (!this.openers[kind]) this.begin(kind);
    this.said[kind] += delta;
    if (kind === 'text') outlet.send({ type: 'TEXT_MESSAGE_CONTENT', messageId: this.id, delta, subagentRunId });
    else outlet.send({ type: 'REASONING_MESSAGE_CONTENT', messageId: this.reasoningId, delta, subagentRunId });
  }

  addArguments({ index, name, text: delta }: Pick<ArgumentsDelta, 'index' | 'name' | 'text'>): void {
    const { outlet, id: parentMessageId, subagentRunId } = this;
    const toolCallId = callIdOf(this.id, index);
    let call = this.calls.get(index);
    if (!call) {
      this.end('reasoning');
      this.calls.set(index, (call = { name, text: '' }));
      outlet.send({ type: 'TOOL_CALL_START', toolCallId, toolCallName: name, parentMessageId, subagentRunId });
    }
    call.text += delta;
    if (delta) outlet.send({ type: 'TOOL_CALL_ARGS', toolCallId, delta, subagentRunId });
  }

  /** Whether what was streamed is the beginning of the stored message. */
  leadsTo(parts: readonly Part[]): boolean {
    const calls = callsOf(parts);
    return (
      textOf(parts).startsWith(this.said.text) &&
      reasoningOf(parts).startsWith(this.said.reasoning) &&
      this.calls
        .entries()
        .every(([index, { name, text }]) => calls[index]?.name === name && restOf(calls[index], text) !== undefined)
    );
  }

  /** Sends what has not been streamed, and closes all. */
  complete(parts: readonly Part[], shows: (call: FunctionCall) => boolean, metadata: Metadata | undefined): void {
    this.add('reasoning', reasoningOf(parts).slice(this.said.reasoning.length));
    this.add('text', textOf(parts).slice(this.said.text.length));
    if (this.openers.text && metadata)
      this.outlet.send({ type: 'TEXT_MESSAGE_END', messageId: this.id, subagentRunId: this.subagentRunId, metadata });
    this.end('reasoning');
    this.end('text');
    for (const [index, call] of callsOf(parts).entries()) if (shows(call)) this.completeCall(index, call);
  }

  completeCall(index: number, call: FunctionCall): void {
    this.addArguments({ index, name: call.name, text: restOf(call, this.calls.get(index)?.text ?? '') ?? '' });
    this.endCall(index);
  }

  /** Takes back what was streamed. Returns whether there was anything, which only a snapshot removes from a client. */
  retract(): boolean {
    const { conversation } = this.outlet;
    this.end('reasoning');
    this.end('text');
    for (const index of this.calls.keys()) this.endCall(index);
    const shown = [this.id, this.reasoningId].filter((id) => conversation.message(id));
    for (const id of shown) conversation.remove(id);
    return shown.length > 0;
  }

  private begin(kind: Delta['kind']): void {
    const { id, reasoningId: messageId, subagentRunId, name } = this;
    this.end('reasoning');
    const openers: AgUiEvent[] =
      kind === 'text'
        ? [{ type: 'TEXT_MESSAGE_START', messageId: id, role: 'assistant', name, subagentRunId }]
        : [
            { type: 'REASONING_START', messageId, subagentRunId },
            { type: 'REASONING_MESSAGE_START', messageId, role: 'reasoning', subagentRunId },
          ];
    for (const opener of openers) this.outlet.send(opener);
    this.openers[kind] = openers;
  }

  private end(kind: Delta['kind']): void {
    for (const opener of this.openers[kind]?.toReversed() ?? []) this.outlet.close(opener);
    this.openers[kind] = undefined;
  }

  private endCall(index: number): void {
    const end: AgUiEvent = {
      type: 'TOOL_CALL_END',
      toolCallId: callIdOf(this.id, index),
      subagentRunId: this.subagentRunId,
    };
    if (this.outlet.isOpen(end)) this.outlet.send(end);
  }
}

/** What a client that has had `streamed` still lacks of the arguments, or nothing if they went another way. */
function restOf(call: FunctionCall, streamed: string): string | undefined {
  const whole = argumentsOf(call);
  if (whole.startsWith(streamed)) return whole.slice(streamed.length);
  return canonicalJson(parseIfJson(streamed) ?? null) === canonicalJson(call.args) ? '' : undefined;
}
