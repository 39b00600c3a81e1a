import type { LanguageModelV3, LanguageModelV4 } from '@ai-sdk/provider';
import { KeelsonError, type Model, type ModelSettings } from '#core';
import type { Family, SdkFamily } from './bridge/family.ts';
import { chatCaller } from './chat/caller.ts';
import { listed } from './context-windows.ts';
import { plainCaller } from './plain-caller.ts';
import { ALL_MEDIA, baseUrlOf, type CacheFeature, type Preset, PRESETS } from './presets.ts';
import { boundedFetch } from './bounded-fetch.ts';
import { providerOptionsOf, providerToolsOf } from './settings.ts';
import type { Caller, Connection } from './target.ts';

/** Whatever a name before the slash stands for. */
export interface Provider {
  secrets: readonly string[];
  kind?: Connection['kind'];
  /** Its replies say what they cost. */
  tellsCost?: boolean;
  /** Throws if the model cannot do what the settings ask for. */
  bind(modelId: string, settings: ModelSettings): Caller;
  /** Of a model that has been bound. It may ask the provider, and may throw. */
  contextWindow(modelId: string): Promise<number | undefined>;
}

type AnyModel = Model | LanguageModelV4 | LanguageModelV3;

/** One model for every id, or a function of the id, which each of the AI SDK's providers is. */
export type CustomProvider = AnyModel | ((modelId: string) => AnyModel);

/** The id becomes part of a URL that is sent the provider's key. */
const PATH_SAFE_ID = /^\w[\w.:@-]*(\/\w[\w.:@-]*)*$/;
const HEADER_VALUE = /^[ -~]*$/;

/** Says what is missing from a connection, if anything. */
export function connectionProblem(connection: Omit<Connection, 'network'>): string | undefined {
  const { kind, baseUrl, apiKey, headers = {}, project, serviceAccount, owner } = connection;
  if (![apiKey ?? '', ...Object.values(headers)].every((value) => HEADER_VALUE.test(value))) {
    return 'Its key or one of its headers has a line break or a character that is not ASCII.';
  }
  if (kind === 'openai-compatible' && !baseUrl) return 'This kind needs a base URL.';
  if (kind !== 'vertex' || apiKey) return undefined;
  if (!project) return 'Vertex needs a project, or an API key.';
  return owner === 'tenant' && !serviceAccount ? 'Vertex needs a serviceAccount, or an API key.' : undefined;
}

/** A header may be a scheme and a token, of which an error may repeat only the token. */
export function secretsOf({ apiKey = '', headers = {} }: Pick<Connection, 'apiKey' | 'headers'>): string[] {
  return [apiKey, ...Object.values(headers).map((value) => value.slice(value.lastIndexOf(' ') + 1))];
}

export function presetProvider(given: Connection): Provider {
  const preset = PRESETS[given.kind];
  const connection = { ...given, baseUrl: baseUrlOf(given.kind, given.baseUrl) };
  const { name, baseUrl = '', network } = connection;
  let sdk: ReturnType<SdkFamily['connect']> | undefined;
  return {
    secrets: secretsOf(connection),
    kind: given.kind,
    tellsCost: given.kind === 'openrouter' || given.kind === 'xai',
    contextWindow: (modelId) => (preset.window ?? listed)({ ...connection, baseUrl }, modelId),
    bind(modelId, chosen) {
      const settings = { ...chosen, accepts: chosen.accepts ?? preset.accepts };
      checkSettings(name, settings, preset.cache, 'family' in preset ? preset.family.tools : undefined);
      if ('dialect' in preset) return chatCaller({ ...connection, baseUrl }, modelId, settings, preset.dialect);
      if (!PATH_SAFE_ID.test(modelId)) throw new KeelsonError('invalid_model', `"${modelId}" is not a model's id.`);
      return sdkCaller(name, preset.family, settings, async () => {
        sdk ??= preset.family.connect({
          ...connection,
          network: { fetch: boundedFetch(network, preset.family.condense) },
        });
        return (await sdk)(modelId);
      });
    },
  };
}

export function customProvider(name: string, custom: CustomProvider): Provider {
  const modelOf = (modelId: string): AnyModel => (typeof custom === 'function' ? custom(modelId) : custom);
  return {
    secrets: [],
    async contextWindow(modelId) {
      const model = modelOf(modelId);
      return 'stream' in model ? model.contextWindow?.() : undefined;
    },
    bind(modelId, settings) {
      const model = modelOf(modelId);
      if ('stream' in model) return plainCaller(model);
      if (!['v3', 'v4'].includes(model.specificationVersion)) {
        throw new KeelsonError(
          'invalid_model',
          `"${name}" is neither a Keelson model nor one of the AI SDK's (v3 or v4).`,
        );
      }
      checkSettings(name, settings, undefined, undefined);
      const family: Family = {
        namespace: model.provider.replace(/\..*/, ''),
        tune: ({ outputSchema }) => ({ outputSchema }),
      };
      return sdkCaller(name, family, settings, async () => model as LanguageModelV4);
    },
  };
}

function sdkCaller(
  provider: string,
  family: Family,
  settings: ModelSettings,
  load: () => Promise<LanguageModelV4>,
): Caller {
  const providerOptions = providerOptionsOf(settings, provider);
  const binding = { provider, family, settings, providerOptions, accepts: settings.accepts ?? ALL_MEDIA };
  let caller: Caller | undefined;
  return async (request, attempt) => {
    caller ??= (await import('./bridge/bridge.ts')).sdkModelCaller(await load(), binding);
    return caller(request, attempt);
  };
}

/** Other settings are hints, which a provider that lacks them is not sent. */
function checkSettings(name: string, settings: ModelSettings, offered: Preset['cache'], tools: Family['tools']): void {
  const lacking = providerToolsOf(settings).find((tool) => !tools?.[tool.name]);
  if (lacking) {
    throw new KeelsonError('unsupported_setting', `"${name}" has no ${lacking.name}. Take it out of providerTools.`);
  }
  const cache = typeof settings.cache === 'object' ? settings.cache : { mode: settings.cache };
  if (cache.mode !== 'required') return;
  const wanted: CacheFeature[] = ['caching'];
  if (cache.retention === 'long') wanted.push('retention');
  if (cache.breakpoints) wanted.push('breakpoints');
  const missing = wanted.find((feature) => !offered?.includes(feature));
  if (missing) {
    const feature = missing === 'caching' ? 'prompt caching' : `cache ${missing}`;
    throw new KeelsonError('unsupported_setting', `"${name}" is not known to have ${feature}. Set cache to "auto".`);
  }
}
