import type { SessionUpdate, ToolCall, ToolCallUpdate } from '@agentclientprotocol/sdk';
import {
  addUsage,
  callsOf,
  type FunctionCall,
  type Json,
  NO_USAGE,
  type Pause,
  renderJson,
  type WireEvent,
  type WireEventOf,
} from '#core';
import { blocksOf, textBlock } from './content.ts';
import { Speech } from './speech.ts';

/** How a call looks in the editor. */
export type Presenter = (call: FunctionCall) => Pick<ToolCall, 'title' | 'kind' | 'locations'>;

/** One session's events as ACP's updates, the same whether they are live or replayed. */
export class Updates {
  readonly speech = new Speech();
  /** The calls without a result, by scope and id. Providers' ids repeat, so the editor gets ids of ours. */
  readonly #open = new Map<string, ToolCall>();
  readonly #paused = new Map<string, ToolCall>();
  /** The calls that show a diff or a terminal, which their result must not replace. */
  readonly #illustrated = new Set<string>();
  #spent = NO_USAGE;
  #used = 0;

  constructor(
    private readonly present: Presenter,
    private readonly contextWindow: number,
  ) {}

  callOf({ id, call }: Pause): ToolCall {
    return this.#paused.get(id) ?? { toolCallId: id, ...this.present(call), rawInput: call.args };
  }

  illustrate(update: ToolCallUpdate): SessionUpdate {
    this.#illustrated.add(update.toolCallId);
    return { sessionUpdate: 'tool_call_update', ...update };
  }

  /** The editor shows a live message of the user itself. */
  replay(event: WireEvent): SessionUpdate[] {
    if (event.type !== 'message' || event.content?.role !== 'user') return this.translate(event);
    this.speech.interject();
    return blocksOf(event.content.parts).map((content) => ({
      sessionUpdate: 'user_message_chunk',
      messageId: event.id,
      content,
    }));
  }

  translate(event: WireEvent): SessionUpdate[] {
    switch (event.type) {
      case 'delta':
        return this.speech.take(event);
      case 'message':
        return event.content?.role === 'model'
          ? [...this.speech.take(event), ...this.#calls(event), ...this.#usage(event)]
          : [];
      case 'compaction':
        return this.#usage(event);
      case 'retry':
        return this.speech.retry(event);
      case 'tool.started':
        return this.#change(event, { status: 'in_progress' });
      case 'tool.progress':
        return this.#change(event, shown(event.progress));
      case 'tool.result':
        return this.#result(event);
      case 'pause': {
        const pause = event.pause;
        const call = this.#open.get(keyOf(event, pause.call));
        if (call) this.#paused.set(pause.id, call);
        return [];
      }
      case 'run.waiting':
        return this.speech.flush();
      case 'run.finished':
        for (const kept of [this.#open, this.#paused, this.#illustrated]) kept.clear();
        return this.speech.flush();
      default:
        return [];
    }
  }

  #calls(event: WireEvent): SessionUpdate[] {
    return callsOf(event.content?.parts ?? []).map((call, index) => {
      const toolCall: ToolCall = {
        toolCallId: `${event.seq}.${index}`,
        name: call.name,
        ...this.present(call),
        rawInput: call.args,
      };
      this.#open.set(keyOf(event, call), toolCall);
      this.speech.interject();
      return { sessionUpdate: 'tool_call', ...toolCall, status: 'pending' };
    });
  }

  #result(event: WireEventOf<'tool.result'>): SessionUpdate[] {
    const [part] = event.content?.parts ?? [];
    if (!part || !('functionResponse' in part)) return [];
    const { response } = part.functionResponse;
    const key = keyOf(event, part.functionResponse);
    const keepsContent = this.#illustrated.has(this.#open.get(key)?.toolCallId ?? '') && !event.errorCode;
    const status = event.errorCode ? 'failed' : 'completed';
    const updates = this.#change(event, {
      status,
      rawOutput: response,
      ...(!keepsContent && shown(event.errorMessage ?? response)),
    });
    this.#open.delete(key);
    return updates;
  }

  #change(
    event: WireEventOf<'tool.started' | 'tool.progress' | 'tool.result'>,
    change: Partial<ToolCallUpdate>,
  ): SessionUpdate[] {
    const call = this.#open.get(keyOf(event, event.call));
    return call ? [{ sessionUpdate: 'tool_call_update', toolCallId: call.toolCallId, ...change }] : [];
  }

  #usage(event: WireEventOf<'message' | 'compaction'>): SessionUpdate[] {
    const usage = event.usage;
    if (!usage) return [];
    this.#spent = addUsage(this.#spent, usage);
    if (event.type === 'message' && !event.scope?.includes('@')) this.#used = usage.inputTokens + usage.outputTokens;
    const { cost: amount } = this.#spent;
    const cost = amount === null ? undefined : { amount, currency: 'USD' };
    return [{ sessionUpdate: 'usage_update', used: this.#used, size: this.contextWindow, cost }];
  }
}

function keyOf({ scope = '' }: WireEvent, call: { id: string } | undefined): string {
  return `${scope} ${call?.id}`;
}

function shown(value: Json): Pick<ToolCallUpdate, 'content'> {
  return { content: [{ type: 'content', content: textBlock(renderJson(value)) }] };
}
