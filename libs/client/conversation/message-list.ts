import type { Failure, Json, WireEvent, WireEventOf } from '#core';
import type { Message, ToolCall } from './conversation.ts';
import { blankMessage } from './drafts.ts';
import { saidIn } from './speech.ts';

/** The stored messages during one fold. The list is copied once, at the first change. */
export class MessageList {
  #copy: Message[] | undefined;

  constructor(private readonly before: readonly Message[]) {}

  get items(): readonly Message[] {
    return this.#copy ?? this.before;
  }

  take(event: WireEvent): void {
    switch (event.type) {
      case 'message':
        return void this.#own().push(messageOf(event));
      case 'rewind':
        this.#copy = this.items.filter(({ seq = 0 }) => seq <= event.to);
        return;
      case 'tool.started':
        return this.#changeOpenCall(event, event.call, () => ({
          status: 'running',
          startedAt: event.time,
          taskId: event.taskId,
        }));
      case 'tool.progress':
        return this.#change(
          (call) => call.id === event.call?.id && (isOpen(call) || call.status === 'background'),
          () => ({ progress: event.progress }),
          (message) => message.scope === event.scope,
        );
      case 'tool.result':
        return this.#changeOpenCall(event, event.call, ({ taskId }) => {
          const part = event.content.parts[0];
          const result = part && 'functionResponse' in part ? part.functionResponse.response : null;
          // A background call is answered at once with a placeholder, which names its task.
          const task = event.taskId ?? taskId;
          const isPlaceholder = task !== undefined && (result as { taskId?: Json } | null)?.taskId === task;
          return isPlaceholder ? { status: 'background', taskId: task, result } : outcomeOf(event, result);
        });
      case 'notification': {
        const part = event.content.parts[0];
        return this.#change(
          (call) => call.taskId === event.taskId,
          () => outcomeOf(event, part && 'data' in part ? part.data : null),
        );
      }
      case 'pause':
        return this.#changeOpenCall(event, event.pause.call, () => ({
          status: 'waiting',
          pause: event.pause,
          answer: undefined,
        }));
      case 'resume':
        return this.#change(
          (call) => call.pause?.id === event.answer.pauseId,
          ({ args, status }) => ({
            answer: event.answer,
            args: event.answer.args ?? args,
            status: status === 'waiting' ? 'running' : status,
          }),
        );
      default:
    }
  }

  /** A stream that begins after the message that made the call still shows the call, in a message of its own. */
  #changeOpenCall(
    event: WireEvent,
    { id, name, args = {} }: Pick<ToolCall, 'id' | 'name'> & Partial<Pick<ToolCall, 'args'>>,
    change: (call: ToolCall) => Partial<ToolCall>,
  ): void {
    // Providers' ids repeat, so it is the latest open call of that id in this run and scope.
    for (let index = this.items.length - 1; this.items[index]?.invocationId === event.invocationId; index--) {
      if (
        this.items[index]!.scope === event.scope &&
        this.#changeAt(index, (call) => call.id === id && isOpen(call), change)
      )
        return;
    }
    const call: ToolCall = { id, name, args, status: 'pending' };
    this.#own().push({ ...blankMessage(event), toolCalls: [{ ...call, ...change(call) }] });
  }

  #change(
    matches: (call: ToolCall) => boolean,
    change: (call: ToolCall) => Partial<ToolCall>,
    isCandidate: (message: Message) => boolean = () => true,
  ): void {
    for (let index = this.items.length - 1; index >= 0; index--)
      if (isCandidate(this.items[index]!) && this.#changeAt(index, matches, change)) return;
  }

  #changeAt(
    index: number,
    matches: (call: ToolCall) => boolean,
    change: (call: ToolCall) => Partial<ToolCall>,
  ): boolean {
    const message = this.items[index]!;
    const at = message.toolCalls.findIndex(matches);
    const call = message.toolCalls[at];
    if (call) this.#own()[index] = { ...message, toolCalls: message.toolCalls.with(at, { ...call, ...change(call) }) };
    return call !== undefined;
  }

  #own(): Message[] {
    return (this.#copy ??= [...this.before]);
  }
}

export function failureIn({ errorCode: code, errorMessage: message = '' }: WireEvent): Failure | undefined {
  return code === undefined ? undefined : { code, message };
}

function isOpen({ status }: ToolCall): boolean {
  return status === 'pending' || status === 'running' || status === 'waiting';
}

function outcomeOf(event: WireEvent, result: Json): Partial<ToolCall> {
  const error = failureIn(event);
  return {
    status: error ? 'failed' : 'completed',
    result,
    error,
    artifacts: event.actions.artifactDelta,
    finishedAt: event.time,
  };
}

function messageOf(event: WireEventOf<'message'>): Message {
  const { content, turnComplete, output, rejected, sources, model, usage } = event;
  const toolCalls: ToolCall[] = [];
  for (const part of content.parts) {
    if ('functionCall' in part) toolCalls.push({ ...part.functionCall, status: 'pending' });
    if ('providerCall' in part) toolCalls.push({ ...part.providerCall, status: 'completed' });
    if ('providerResult' in part) {
      const { id, response, failed } = part.providerResult;
      const at = toolCalls.findIndex((call) => call.id === id);
      if (at >= 0) toolCalls[at] = { ...toolCalls[at]!, status: failed ? 'failed' : 'completed', result: response };
    }
  }
  return {
    ...blankMessage(event),
    ...saidIn(content.parts),
    role: content.role === 'user' ? 'user' : 'model',
    status: event.interrupted ? 'interrupted' : 'complete',
    attachments: content.parts.filter((part) => 'inlineData' in part || 'fileData' in part || 'data' in part),
    toolCalls,
    turnComplete,
    output,
    rejected,
    sources,
    model,
    usage,
  };
}
