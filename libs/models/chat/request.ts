import type { JsonObject, ModelRequest, ModelSettings, ToolSpec } from '#core';
import { strictSchema, toolSchema } from '../schemas.ts';
import {
  cacheControl,
  cachePlan,
  type CachePlan,
  instructionWithSchema,
  outputLimitOf,
  toolChoiceOf,
} from '../settings.ts';
import type { Dialect, Fields } from './dialects.ts';

/** Writes the requests of one agent to one model. What is the same for all of them is worked out once. */
export class RequestWriter {
  readonly #dialect: Dialect;
  readonly #settings: ModelSettings;
  readonly #cache: CachePlan | undefined;
  readonly #fixed: Fields;
  readonly #options: Fields;
  readonly #toolLists = new WeakMap<readonly ToolSpec[], string>();

  constructor(model: string, dialect: Dialect, settings: ModelSettings, options: JsonObject) {
    const { buffered, reasoning, prediction } = settings;
    this.#dialect = dialect;
    this.#settings = settings;
    this.#cache = cachePlan(settings);
    this.#fixed = {
      model,
      stream: !buffered,
      stream_options: buffered || dialect.alwaysCounts ? undefined : { include_usage: true },
      temperature: settings.temperature,
      top_p: settings.topP,
      stop: settings.stop,
      ...(reasoning && (dialect.effort?.(reasoning) ?? { reasoning_effort: reasoning })),
      prediction: dialect.prediction && prediction ? { type: 'content', content: prediction } : undefined,
      service_tier: dialect.serviceTier && settings.serviceTier,
    };
    // Options cannot change which model answers, what it is asked, or whether its tokens are counted.
    const reserved = ['model', 'messages', 'tools', 'stream', 'stream_options', 'n'];
    this.#options = Object.fromEntries(Object.entries(options).filter(([key]) => !reserved.includes(key)));
  }

  /** `history` is stretches of messages, as JSON without the brackets of a list. */
  write(request: ModelRequest, history: readonly string[]): { body: string; headers?: Record<string, string> } {
    const cache = this.#cache && this.#dialect.cache?.(this.#cache, request.session.key);
    const hasTools = request.tools.length > 0;
    const choice = hasTools ? toolChoiceOf(this.#settings, request) : undefined;
    const fields = JSON.stringify({
      ...this.#fixed,
      [this.#dialect.tokenLimit ?? 'max_tokens']: outputLimitOf(this.#settings, request),
      ...cache?.body,
      ...((choice === 'required' || typeof choice === 'object') && this.#dialect.whenForced),
      tool_choice: typeof choice === 'object' ? { type: 'function', function: choice } : choice,
      response_format: this.#responseFormat(request),
      ...this.#options,
    });
    const tools = hasTools ? `,"tools":${this.#toolList(request.tools)}` : '';
    const messages = [...this.#system(request), ...history].join(',');
    return { body: `${fields.slice(0, -1)}${tools},"messages":[${messages}]}`, headers: cache?.headers };
  }

  /** The schema is in the prompt even in a native mode, which on many servers constrains the model without telling it. */
  #system(request: ModelRequest): string[] {
    const text = instructionWithSchema(request)?.toWellFormed();
    if (!text) return [];
    const mark = this.#dialect.breakpoints && cacheControl(this.#cache, 'instruction');
    return [JSON.stringify({ role: 'system', content: mark ? [{ type: 'text', text, cache_control: mark }] : text })];
  }

  #responseFormat({ outputSchema, tools }: ModelRequest): JsonObject | undefined {
    const { jsonMode, jsonWithTools } = this.#dialect;
    if (outputSchema?.type !== 'object' || this.#settings.structuredOutput === 'prompt') return undefined;
    if (tools.length > 0 && !jsonWithTools) return undefined;
    if (jsonMode) return { type: jsonMode };
    const strict = strictSchema(outputSchema);
    const schema = strict ?? toolSchema(outputSchema, this.#dialect.refusedKeywords);
    return { type: 'json_schema', json_schema: { name: 'answer', strict: strict !== undefined, schema } };
  }

  #toolList(tools: readonly ToolSpec[]): string {
    let text = this.#toolLists.get(tools);
    if (text === undefined) this.#toolLists.set(tools, (text = JSON.stringify(this.#describe(tools))));
    return text;
  }

  #describe(tools: readonly ToolSpec[]): object[] {
    const { strictTools, refusedKeywords, breakpoints } = this.#dialect;
    const strict = strictTools && tools.map(({ inputSchema }) => strictSchema(inputSchema));
    // Either all the tools of a request are strict, or none.
    const schemas = strict?.every((schema) => schema !== undefined) ? strict : undefined;
    return tools.map(({ name, description, inputSchema }, index) => ({
      type: 'function',
      function: {
        name,
        description,
        parameters: schemas?.[index] ?? toolSchema(inputSchema, refusedKeywords),
        strict: schemas && true,
      },
      cache_control: breakpoints && index === tools.length - 1 ? cacheControl(this.#cache, 'tools') : undefined,
    }));
  }
}
