import type { ModelSettings } from '#core';
import { strictSchema, toolSchema } from '../schemas.ts';
import { cacheControl } from '../settings.ts';
import type { Connection, Fetch } from '../target.ts';
import type { SdkFamily, Tuning, TuningInput } from './family.ts';
import { anthropicToken, geminiToken, joinTokens } from './token-runs.ts';

interface SdkSettings {
  baseURL: string | undefined;
  apiKey: string;
  headers: Record<string, string> | undefined;
  fetch: Fetch;
}

function sdkSettings({ baseUrl, apiKey = '', headers, network }: Connection): SdkSettings {
  return { baseURL: baseUrl, apiKey, headers, fetch: network.fetch };
}

function reasons({ reasoning = 'none' }: ModelSettings): boolean {
  return reasoning !== 'none';
}

/** From GPT-5.6 on, the cache has modes, lifetimes and breakpoints. */
const HAS_CACHE_OPTIONS = /^gpt-(5\.[6-9]|[6-9])/;

function openaiCache({ modelId, cache, sessionKey }: TuningInput): Tuning {
  const promptCacheKey = cache && (cache.key ?? sessionKey);
  const isLong = cache?.retention === 'long';
  if (!HAS_CACHE_OPTIONS.test(modelId)) {
    return { options: { promptCacheKey, promptCacheRetention: isLong ? '24h' : undefined } };
  }
  const mode = cache?.breakpoints.includes('history') ? 'implicit' : 'explicit';
  const marksInstruction = cache?.breakpoints.some((place) => place !== 'history');
  return {
    options: { promptCacheKey, promptCacheOptions: { mode, ...(isLong && { ttl: '12h' }) } },
    onInstruction: marksInstruction ? { openai: { promptCacheBreakpoint: { mode: 'explicit' } } } : undefined,
  };
}

export const openai: SdkFamily = {
  namespace: 'openai',
  tools: { web_search: 'openai.web_search' },
  async connect(connection) {
    const provider = (await import('@ai-sdk/openai')).createOpenAI(sdkSettings(connection));
    return (modelId) => provider.responses(modelId);
  },
  tune(input) {
    const { outputSchema, settings } = input;
    const { options, onInstruction } = openaiCache(input);
    const strict = outputSchema && strictSchema(outputSchema);
    return {
      // The log is the only history, so nothing is stored at OpenAI, and reasoning comes back encrypted.
      options: { ...options, store: false, strictJsonSchema: strict !== undefined, serviceTier: settings.serviceTier },
      outputSchema: strict ?? (outputSchema && toolSchema(outputSchema)),
      onInstruction,
    };
  },
};

export const anthropic: SdkFamily = {
  namespace: 'anthropic',
  tools: {
    web_search: 'anthropic.web_search_20250305',
    web_fetch: 'anthropic.web_fetch_20250910',
    code_execution: 'anthropic.code_execution_20250825',
  },
  condense: (read) => joinTokens(read, anthropicToken),
  connect: async (connection) => (await import('@ai-sdk/anthropic')).createAnthropic(sdkSettings(connection)),
  tune({ cache, settings, outputSchema }) {
    // For a schema that the native mode refuses, the SDK forces a tool call, which thinking rules out.
    const mayClash = reasons(settings) && outputSchema && !strictSchema(outputSchema);
    return {
      options: { cacheControl: cacheControl(cache, 'history'), serviceTier: settings.serviceTier },
      outputSchema: mayClash ? undefined : outputSchema,
      onInstruction: { anthropic: { cacheControl: cacheControl(cache, 'instruction') } },
      onLastTool: { anthropic: { cacheControl: cacheControl(cache, 'tools') } },
    };
  },
};

export const gemini: SdkFamily = {
  namespace: 'google',
  tools: {
    web_search: 'google.google_search',
    web_fetch: 'google.url_context',
    code_execution: 'google.code_execution',
  },
  condense: (read) => joinTokens(read, geminiToken),
  connect: async (connection) => (await import('@ai-sdk/google')).createGoogle(sdkSettings(connection)),
  tune: ({ settings, outputSchema }) => ({
    options: {
      thinkingConfig: reasons(settings) ? { includeThoughts: true } : undefined,
      serviceTier: settings.serviceTier,
    },
    outputSchema,
  }),
};

export const vertex: SdkFamily = {
  ...gemini,
  namespace: 'googleVertex',
  async connect(connection) {
    const [{ createGoogleVertex }, { vertexAuth }] = await Promise.all([
      import('@ai-sdk/google-vertex'),
      import('./vertex-auth.ts'),
    ]);
    const { project = '', location = 'global' } = connection;
    return createGoogleVertex({
      ...sdkSettings(connection),
      project,
      location,
      googleAuthOptions: vertexAuth(connection),
    });
  },
};
