import type { LanguageModelV4, SharedV4ProviderOptions } from '@ai-sdk/provider';
import type { JsonObject, ModelSettings, ProviderToolName } from '#core';
import type { CachePlan } from '../settings.ts';
import type { Connection } from '../target.ts';

/** What one call adds to the AI SDK's common options. */
export interface Tuning {
  options?: Record<string, JsonObject[string] | undefined>;
  /** The form of the output schema for the native mode. Absent: it goes in the prompt. */
  outputSchema?: JsonObject;
  onInstruction?: SharedV4ProviderOptions;
  onLastTool?: SharedV4ProviderOptions;
}

export interface TuningInput {
  modelId: string;
  settings: ModelSettings;
  cache: CachePlan | undefined;
  sessionKey: string;
  /** Present if it is of a kind that native modes take. */
  outputSchema: JsonObject | undefined;
}

/** What the bridge has to know about one of the AI SDK's providers. */
export interface Family {
  /** Its key in `providerOptions`. */
  namespace: string;
  /** The SDK's ids of the tools that the provider runs. */
  tools?: Partial<Record<ProviderToolName, `${string}.${string}`>>;
  tune(input: TuningInput): Tuning;
}

export interface SdkFamily extends Family {
  /** Rewrites each read of a stream, before the SDK gets it. */
  condense?(this: void, read: Buffer): Buffer;
  /** Passes every setting, even an empty one, since the SDK reads a missing one from this process's environment. */
  connect(connection: Connection): Promise<(modelId: string) => LanguageModelV4>;
}
