import { type JsonObject, KeelsonError, reasoningOf, type SessionEvent, unixTime, type Usage } from '#core';
import type { Refusal } from '../refusal.ts';
import type { CompletionRequest } from './request.ts';
import type { Ending, Transcriber } from './transcriber.ts';

type Batch = readonly { event: SessionEvent }[];

const ERROR_TYPES: Record<number, string> = {
  401: 'authentication_error',
  403: 'permission_error',
  429: 'rate_limit_error',
};

/** The codes that OpenAI's clients act on. */
const ERROR_CODES: Record<string, string> = {
  unauthorized: 'invalid_api_key',
  context_too_long: 'context_length_exceeded',
  budget_exceeded: 'insufficient_quota',
};

/** Of the ways in which a run fails, those that the request is the cause of, or that will pass. */
const FAILURE_STATUS: Record<string, number> = {
  context_too_long: 400,
  needs_session: 400,
  rejected: 400,
  unsupported_content: 400,
  unauthorized: 401,
  forbidden: 403,
  tenant_suspended: 403,
  cancelled: 409,
  budget_exceeded: 429,
  model_rate_limited: 429,
  queue_full: 429,
  rate_limited: 429,
  too_many_runs: 429,
  model_unavailable: 503,
  shutting_down: 503,
  unavailable: 503,
  model_timeout: 504,
};

/** The official clients repeat any 409 or 429 by themselves, which cannot help with these. */
const LASTING = new Set(['budget_exceeded', 'pause_closed', 'session_conflict']);

export function isLasting(code: string): boolean {
  return LASTING.has(code);
}

export function statusOfFailure(code: string): number {
  return FAILURE_STATUS[code] ?? 500;
}

export function errorOf(status: number, { error, code, details }: Refusal): JsonObject {
  const usual = ERROR_TYPES[status] ?? (status < 500 ? 'invalid_request_error' : 'server_error');
  const type = code === 'budget_exceeded' ? 'insufficient_quota' : usual;
  return { error: { message: error, type, param: details?.path || null, code: ERROR_CODES[code] ?? code } };
}

/** One completion, whole or in chunks. */
export class Completion {
  private readonly head: { id: string; created: number; model: string };
  private readonly hasUsage: boolean;
  /** All of a chunk that comes before its delta, serialised once. */
  private readonly chunkHead: string;

  constructor(
    private readonly transcriber: Transcriber,
    runId: string,
    { model, stream_options: options }: CompletionRequest,
  ) {
    this.head = { id: `chatcmpl-${runId}`, created: Math.floor(unixTime()), model };
    this.hasUsage = options?.include_usage === true;
    const chunk = { ...this.head, object: 'chat.completion.chunk', usage: this.hasUsage ? null : undefined };
    this.chunkHead = `data: ${JSON.stringify(chunk).slice(0, -1)},"choices":[{"index":0,"delta":`;
  }

  async whole(batches: AsyncIterable<Batch>): Promise<object> {
    let content = '';
    let reasoning = '';
    for await (const batch of batches) {
      for (const { event } of batch) {
        content += this.transcriber.take(event);
        if (event.type === 'message' && !event.scope) reasoning += reasoningOf(event.content.parts);
      }
    }
    const { finishReason, toolCalls, pauses, usage } = this.ending();
    const hasCalls = toolCalls.length > 0;
    const message = {
      role: 'assistant',
      content: hasCalls ? content || null : content,
      refusal: null,
      reasoning_content: reasoning || undefined,
      tool_calls: hasCalls ? toolCalls : undefined,
    };
    const choices = [{ index: 0, message, logprobs: null, finish_reason: finishReason }];
    return {
      ...this.head,
      object: 'chat.completion',
      choices,
      usage: usageOf(usage),
      pauses: pauses.length > 0 ? pauses : undefined,
    };
  }

  get opening(): string {
    return this.frame({ role: 'assistant', content: '' });
  }

  /** The frames for events that were ready together. */
  translate(batch: Batch): string {
    let content = '';
    let reasoning = '';
    for (const { event } of batch) {
      content += this.transcriber.take(event);
      if (event.type === 'delta' && event.kind === 'reasoning' && this.transcriber.isLive(event))
        reasoning += event.text;
    }
    return (reasoning && this.frame({ reasoning_content: reasoning })) + (content && this.frame({ content }));
  }

  closing(): string {
    const { finishReason, toolCalls, pauses, usage } = this.ending();
    const calls = toolCalls.map((call, index) => this.frame({ tool_calls: [{ index, ...call }] })).join('');
    const counted = { ...this.head, object: 'chat.completion.chunk', choices: [], usage: usageOf(usage) };
    const last = this.frame({}, finishReason, pauses.length > 0 ? `,"pauses":${JSON.stringify(pauses)}` : '');
    return calls + last + (this.hasUsage ? `data: ${JSON.stringify(counted)}\n\n` : '');
  }

  private ending(): Ending {
    if (!this.transcriber.ending) throw new KeelsonError('cancelled', 'The connection was closed.');
    return this.transcriber.ending;
  }

  private frame(delta: object, finishReason: string | null = null, more = ''): string {
    return `${this.chunkHead}${JSON.stringify(delta)},"finish_reason":${JSON.stringify(finishReason)}}]${more}}\n\n`;
  }
}

function usageOf({ inputTokens, outputTokens, cacheReadTokens = 0, reasoningTokens = 0 }: Usage): JsonObject {
  return {
    prompt_tokens: inputTokens,
    completion_tokens: outputTokens,
    total_tokens: inputTokens + outputTokens,
    prompt_tokens_details: { cached_tokens: cacheReadTokens },
    completion_tokens_details: { reasoning_tokens: reasoningTokens },
  };
}
