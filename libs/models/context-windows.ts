import { LRUCache } from 'lru-cache';
import { isJsonObject, type Json, type JsonObject } from '#core';
import { bearerHeaders, endpoint } from './chat/caller.ts';
import { parseJson } from './json-text.ts';
import { boundedFetch } from './bounded-fetch.ts';
import type { Connection } from './target.ts';
import { countOf } from './usage.ts';

/** Finds how many tokens a model takes as input. It may throw. */
export type WindowSource = (
  connection: Connection & { baseUrl: string },
  modelId: string,
) => Promise<number | undefined>;

const TIMEOUT_MS = 2000;
const KNOWN_MS = 3_600_000;
const UNKNOWN_MS = 300_000;

/** OpenRouter and Ollama; Groq; Mistral; vLLM; Anthropic; Gemini. */
const FIELDS = [
  'context_length',
  'context_window',
  'max_context_length',
  'max_model_len',
  'max_input_tokens',
  'inputTokenLimit',
];

/** The first row that matches the id counts. An id that none matches is looked for in the provider's list. */
function table(...rows: [RegExp, number][]): WindowSource {
  return async (connection, modelId) => rows.find(([ids]) => ids.test(modelId))?.[1] ?? listed(connection, modelId);
}

export const listed: WindowSource = async (connection, modelId) => {
  const { data } = await get(connection, endpoint(connection.baseUrl, 'models'), bearerHeaders(connection));
  return windowIn(data, ({ id, aliases }) => id === modelId || (Array.isArray(aliases) && aliases.includes(modelId)));
};

/** From GPT-5 on, 128,000 tokens of the advertised window are kept for output. */
export const openai = table(
  [/^gpt-5[\d.]*-chat|^gpt-4o|^gpt-4-turbo/, 128_000],
  [/^gpt-5(\.[1-3])?(-|$)|^gpt-5\.4-(mini|nano)/, 272_000],
  [/^gpt-(5\.[4-6]|6)/, 922_000],
  [/^gpt-4\.1/, 1_047_576],
  [/^(o3|o4-mini)/, 200_000],
);

export const xai = table([/^grok-4\.3(-latest)?$/, 1_000_000]);

export const deepseek = table([/^deepseek-(flash|v4)/, 1_000_000]);

/** Vertex publishes no limits through its API. */
export const vertex: WindowSource = async (_connection, modelId) =>
  /^gemini-((2\.5|3[\d.]*)-(pro|flash)|4-hydrogen)(?!.*(image|tts|audio|live))/.test(modelId) ? 1_048_576 : undefined;

export const anthropic = described((apiKey) => ({ 'x-api-key': apiKey, 'anthropic-version': '2023-06-01' }));

export const gemini = described((apiKey) => ({ 'x-goog-api-key': apiKey }));

/** Ollama runs a model with much less than the model's own window, and tells how much only while it is loaded. */
export const ollama: WindowSource = async (connection, modelId) => {
  const { models } = await get(connection, endpoint(connection.baseUrl, '../api/ps'), bearerHeaders(connection));
  return windowIn(models, ({ name }) => name === modelId || name === `${modelId}:latest`);
};

/** For providers that describe one model at a time, and resolve aliases as they do. */
function described(headersOf: (apiKey: string) => Record<string, string>): WindowSource {
  return async (connection, modelId) => {
    const { baseUrl, apiKey = '', headers } = connection;
    const url = endpoint(baseUrl, `models/${modelId.replace(/^models\//, '')}`);
    return windowOf(await get(connection, url, { ...headersOf(apiKey), ...bearerHeaders({ headers }) }));
  };
}

async function get({ network }: Connection, url: URL, headers: Record<string, string>): Promise<JsonObject> {
  const response = await boundedFetch(network)(url.href, { headers, signal: AbortSignal.timeout(TIMEOUT_MS) });
  const body = parseJson(await response.text());
  return response.ok && isJsonObject(body) ? body : {};
}

function windowIn(models: Json | undefined, isWanted: (model: JsonObject) => boolean): number | undefined {
  const model = Array.isArray(models) ? models.filter(isJsonObject).find(isWanted) : undefined;
  return model && windowOf(model);
}

function windowOf(model: JsonObject): number | undefined {
  return FIELDS.map((field) => countOf(model[field])).find((tokens) => tokens > 0);
}

/** Asks each provider rarely, also one that fails or does not say. */
export class WindowCache {
  readonly #cache = new LRUCache<string, { tokens: number | undefined }, () => Promise<number | undefined>>({
    max: 10_000,
    ttl: KNOWN_MS,
    allowStale: true,
    ignoreFetchAbort: true,
    async fetchMethod(_key, earlier, { options, context: ask }) {
      const tokens = await ask().catch(() => undefined);
      if (tokens === undefined) options.ttl = UNKNOWN_MS;
      return { tokens: tokens ?? earlier?.tokens };
    },
  });

  async get(key: string, ask: () => Promise<number | undefined>): Promise<number | undefined> {
    return (await this.#cache.fetch(key, { context: ask }))?.tokens;
  }
}
