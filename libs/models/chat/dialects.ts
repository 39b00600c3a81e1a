import type { Json, JsonObject, ReasoningEffort } from '#core';
import { type InlineData, mediaKindOf } from '../media.ts';
import { cacheControl, type CachePlan } from '../settings.ts';

export type Fields = Record<string, Json | undefined>;

/** How one provider's Chat Completions differ from those of the others. */
export interface Dialect {
  headers?: Record<string, string>;
  /** Default `max_tokens`. */
  tokenLimit?: 'max_completion_tokens';
  /** It counts a stream's tokens unasked, and does not know `stream_options`. */
  alwaysCounts?: true;
  /** Default `reasoning_effort`. */
  effort?(effort: ReasoningEffort): Fields;
  /** What a request must also say if it forces a call. */
  whenForced?: Fields;
  /** The fields of an assistant message that give the model its own reasoning back. Default: none. */
  reasoning?(reasoning: string, replay: JsonObject | undefined, text: string): Fields | undefined;
  /** Default `json_schema`. */
  jsonMode?: 'json_object';
  /** Most servers refuse a response format beside tools, or constrain the output so that no call can be made. */
  jsonWithTools?: true;
  strictTools?: true;
  refusedKeywords?: readonly string[];
  cache?(plan: CachePlan, sessionKey: string): { body?: Fields; headers?: Record<string, string> };
  /** It takes `cache_control` on blocks of content. */
  breakpoints?: true;
  /** For what it takes in a form of its own. */
  media?(file: InlineData): JsonObject | undefined;
  callId?: RegExp;
  /** It refuses a user's message straight after a tool's result. */
  answersResults?: true;
  /** It takes `prediction` and `service_tier`, as far as these say. */
  prediction?: true;
  serviceTier?: true;
  gzip?: true;
}

export function dataUrl({ mimeType, data }: InlineData): string {
  return `data:${mimeType};base64,${data}`;
}

const inField =
  (field: string): Dialect['reasoning'] =>
  (reasoning) =>
    reasoning ? { [field]: reasoning } : undefined;

const chosenKey: Dialect['cache'] = ({ key }) => ({ body: { prompt_cache_key: key } });

export const openrouter: Dialect = {
  // OpenRouter publishes the URL in `HTTP-Referer`, so only a provider's own `headers` give one.
  headers: { 'x-openrouter-title': 'Keelson' },
  alwaysCounts: true,
  effort: (effort) => ({ reasoning: { effort } }),
  reasoning: (reasoning, replay) =>
    replay?.details ? { reasoning_details: replay.details } : { reasoning: reasoning || undefined },
  cache: (plan, sessionKey) => ({
    body: { session_id: plan.key ?? sessionKey, cache_control: cacheControl(plan, 'history') },
  }),
  breakpoints: true,
  prediction: true,
  serviceTier: true,
};

export const xai: Dialect = {
  tokenLimit: 'max_completion_tokens',
  reasoning: inField('reasoning_content'),
  jsonWithTools: true,
  refusedKeywords: ['minContains', 'maxContains'],
  cache: ({ key }, sessionKey) => ({ headers: { 'x-grok-conv-id': key ?? sessionKey } }),
};

export const deepseek: Dialect = {
  effort: (effort) =>
    effort === 'none'
      ? { thinking: { type: 'disabled' } }
      : { thinking: { type: 'enabled' }, reasoning_effort: effort === 'low' ? 'low' : 'high' },
  // Thinking is on by default, and rules out a forced call.
  whenForced: { thinking: { type: 'disabled' }, reasoning_effort: undefined },
  // It wants the field on every assistant message, even those that another model wrote.
  reasoning: (reasoning) => ({ reasoning_content: reasoning }),
  jsonMode: 'json_object',
};

export const groq: Dialect = {
  tokenLimit: 'max_completion_tokens',
  alwaysCounts: true,
  reasoning: inField('reasoning'),
  serviceTier: true,
};

export const mistral: Dialect = {
  alwaysCounts: true,
  reasoning(reasoning, replay, text) {
    if (!reasoning) return undefined;
    const thinking: JsonObject = { type: 'thinking', thinking: [{ type: 'text', text: reasoning }] };
    if (replay?.signature) thinking.signature = replay.signature;
    return { content: text ? [thinking, { type: 'text', text }] : [thinking] };
  },
  cache: ({ key }, sessionKey) => ({ body: { prompt_cache_key: key ?? sessionKey } }),
  media(file): JsonObject | undefined {
    const kind = mediaKindOf(file.mimeType);
    if (kind === 'pdf') return { type: 'document_url', document_url: dataUrl(file) };
    return kind === 'audio' ? { type: 'input_audio', input_audio: file.data } : undefined;
  },
  callId: /^[A-Za-z\d]{9}$/,
  answersResults: true,
  prediction: true,
  serviceTier: true,
};

export const cerebras: Dialect = {
  tokenLimit: 'max_completion_tokens',
  reasoning: inField('reasoning'),
  strictTools: true,
  cache: chosenKey,
  prediction: true,
  serviceTier: true,
  gzip: true,
};

export const baseten: Dialect = {
  // Some of its models take an effort, and the others think only if their template is told to.
  effort: (effort) => ({ reasoning_effort: effort, chat_template_args: { enable_thinking: effort !== 'none' } }),
  reasoning: inField('reasoning_content'),
};

/** Ollama and vLLM. */
export const selfHosted: Dialect = { reasoning: inField('reasoning') };

/** An unknown server gets its reasoning back in the field that it came in, and otherwise only what was asked for. */
export const compatible: Dialect = {
  reasoning: (reasoning, replay) => (typeof replay?.field === 'string' ? { [replay.field]: reasoning } : undefined),
  cache: chosenKey,
  prediction: true,
  serviceTier: true,
};
