import type { AssistantMessage, Message, ToolCall, ToolMessage } from '@ag-ui/core';
import { type Json, type JsonObject } from '#core';
import type { AgUiEvent, AgUiEventOf } from './events.ts';
import { Patcher } from './patches.ts';

/** Folds verified events, with their chunks expanded, into messages and state. */
export class Conversation {
  state: Json;
  /** Noted with each message that is added, for `removeAfter`. */
  mark = 0;
  private readonly marks = new Map<string, number>();
  private readonly byId = new Map<string, Message>();
  private readonly calls = new Map<string, ToolCall>();
  private readonly results = new Map<string, ToolMessage>();
  private readonly patcher = new Patcher();

  /** It goes on to change both in place. */
  constructor(messages: readonly Message[] = [], state: Json = {}) {
    this.state = state;
    for (const message of messages) this.add(message);
  }

  /** In the order in which they began, except that results follow their calls. */
  get messages(): Message[] {
    const ordered: Message[] = [];
    for (const message of this.byId.values()) {
      if (message.role !== 'tool' || !this.calls.has(message.toolCallId)) ordered.push(message);
      if (message.role === 'assistant' && message.toolCalls)
        ordered.push(...message.toolCalls.flatMap(({ id }) => this.results.get(id) ?? []));
    }
    return ordered;
  }

  message(id: string): Message | undefined {
    return this.byId.get(id);
  }

  call(id: string): ToolCall | undefined {
    return this.calls.get(id);
  }

  resultOf(toolCallId: string): ToolMessage | undefined {
    return this.results.get(toolCallId);
  }

  add<Added extends Message>(message: Added): Added {
    if (message.role === 'assistant') for (const call of message.toolCalls ?? []) this.calls.set(call.id, call);
    if (message.role === 'tool') this.results.set(message.toolCallId, message);
    this.byId.set(message.id, message);
    this.marks.set(message.id, this.mark);
    return message;
  }

  remove(id: string): void {
    const message = this.byId.get(id);
    if (message?.role === 'assistant') for (const call of message.toolCalls ?? []) this.calls.delete(call.id);
    if (message?.role === 'tool') this.results.delete(message.toolCallId);
    this.byId.delete(id);
  }

  markAnew(id: string): void {
    if (this.byId.has(id)) this.marks.set(id, this.mark);
  }

  removeAfter(mark: number): void {
    for (const id of this.byId.keys()) if (this.marks.get(id)! > mark) this.remove(id);
  }

  apply(event: AgUiEvent): void {
    switch (event.type) {
      case 'TEXT_MESSAGE_START':
      case 'REASONING_MESSAGE_START': {
        const { messageId: id, role = 'assistant', subagentRunId } = event;
        const name = 'name' in event ? event.name : undefined;
        const message = this.byId.get(id) ?? this.add({ id, role, content: '', name, subagentRunId } as Message);
        return annotate(message, event);
      }
      case 'TEXT_MESSAGE_CONTENT':
      case 'REASONING_MESSAGE_CONTENT': {
        const message = this.byId.get(event.messageId);
        if (message && typeof message.content !== 'object') message.content = (message.content ?? '') + event.delta;
        return annotate(message, event);
      }
      case 'TEXT_MESSAGE_END':
      case 'REASONING_MESSAGE_END':
        return annotate(this.byId.get(event.messageId), event);
      case 'TOOL_CALL_START':
        return this.beginCall(event);
      case 'TOOL_CALL_ARGS': {
        const call = this.calls.get(event.toolCallId);
        if (call) call.function.arguments += event.delta;
        return;
      }
      case 'TOOL_CALL_RESULT': {
        const { messageId: id, toolCallId, content, subagentRunId } = event;
        return annotate(this.add<ToolMessage>({ id, role: 'tool', toolCallId, content, subagentRunId }), event);
      }
      case 'REASONING_ENCRYPTED_VALUE': {
        const holder = (event.subtype === 'message' ? this.byId : this.calls).get(event.entityId);
        if (holder) Object.assign(holder, { encryptedValue: event.encryptedValue });
        return;
      }
      case 'ACTIVITY_SNAPSHOT': {
        const { messageId: id, activityType, subagentRunId, replace = true } = event;
        if (replace || !this.byId.has(id))
          this.add({ id, role: 'activity', activityType, content: structuredClone(event.content), subagentRunId });
        return;
      }
      case 'ACTIVITY_DELTA': {
        const message = this.byId.get(event.messageId);
        if (message?.role === 'activity')
          message.content = this.patcher.apply(message.content, event.patch) as JsonObject;
        return;
      }
      case 'STATE_SNAPSHOT':
        this.state = structuredClone(event.snapshot as Json);
        return;
      case 'STATE_DELTA':
        this.state = this.patcher.apply(this.state, event.delta);
        return;
      case 'MESSAGES_SNAPSHOT':
        for (const each of [this.byId, this.calls, this.results]) each.clear();
        for (const message of structuredClone(event.messages)) this.add(message);
        return;
      default:
    }
  }

  /** A call that starts again is written anew. */
  private beginCall({
    toolCallId: id,
    toolCallName,
    parentMessageId,
    subagentRunId,
  }: AgUiEventOf<'TOOL_CALL_START'>): void {
    const written = { name: toolCallName, arguments: '' };
    const known = this.calls.get(id);
    if (known) return void (known.function = written);
    const parent = this.byId.get(parentMessageId ?? id);
    const message =
      parent?.role === 'assistant'
        ? parent
        : this.add<AssistantMessage>({ id: (!parent && parentMessageId) || id, role: 'assistant', subagentRunId });
    const call: ToolCall = { id, type: 'function', function: written };
    (message.toolCalls ??= []).push(call);
    this.calls.set(id, call);
  }
}

function annotate(message: Message | undefined, { metadata }: AgUiEvent): void {
  if (message && metadata) message.metadata = Object.assign(message.metadata ?? {}, metadata);
}
