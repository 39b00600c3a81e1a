import { z } from 'zod';
import {
  callsOf,
  Grants,
  type Json,
  type Model,
  type ModelChunk,
  type ModelReply,
  type ModelRequest,
  ModelSettings,
  type PromptMessage,
} from '#core';
import { modelConfigShape } from '#platform/config/model-config';
import { ModelAssembly, type ModelExtension, type TenantServices } from '#sdk/models/assembly';

export const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==';

export const WEATHER = {
  name: 'weather',
  description: 'The weather in one city.',
  inputSchema: { type: 'object', properties: { city: { type: 'string' } }, required: ['city'] },
};

export interface Setup {
  config?: { model?: object; providers?: object; prices?: object };
  env?: Record<string, string | undefined>;
  extensions?: ModelExtension[];
  services?: Partial<Record<keyof TenantServices, unknown>>;
}

const open: ModelAssembly[] = [];

export function assemble({ config = {}, env = {}, extensions = [], services }: Setup = {}) {
  const assembly = new ModelAssembly({
    config: z.object(modelConfigShape).parse({ ...config, model: { retry_delay_seconds: 0.001, ...config.model } }),
    env,
    extensions,
    services: () => ({ providers: { find: async () => undefined }, ...services }) as TenantServices,
  });
  open.push(assembly);
  return {
    defaultModel: assembly.defaultModel,
    model: (settings: z.input<typeof ModelSettings>, providers = ['*']) =>
      assembly.modelFor({ id: 'acme', grants: Grants.parse({ providers }) }, ModelSettings.parse(settings), [
        'agents',
        0,
      ]),
  };
}

export async function closeAssemblies() {
  await Promise.all(open.splice(0).map((assembly) => assembly.close()));
}

export function user(text: string): PromptMessage {
  return { role: 'user', parts: [{ text }] };
}

export function requestOf(request: string | Partial<ModelRequest>): ModelRequest {
  return {
    instruction: 'Be brief.',
    messages: [user(typeof request === 'string' ? request : 'Hello')],
    tools: [],
    session: { id: 's', key: 'session-key', appName: 'app', userId: 'u' },
    signal: new AbortController().signal,
    ...(typeof request === 'object' && request),
  };
}

/** The reply, with what a client would be showing at its end: the tokens since the last retry. */
export async function ask(model: Model | Promise<Model>, request: string | Partial<ModelRequest> = {}) {
  const chunks: ModelChunk[] = [];
  for await (const chunk of (await model).stream(requestOf(request))) chunks.push(chunk);
  const kept = chunks.slice(chunks.findLastIndex(({ type }) => type === 'retry') + 1);
  const shown = (type: string) =>
    kept.map((chunk) => (chunk.type === type && 'text' in chunk ? chunk.text : '')).join('');
  const { reply } = chunks.at(-1) as { reply: ModelReply };
  const retries = chunks.flatMap((chunk) => (chunk.type === 'retry' ? [chunk.reason] : []));
  return { ...reply, chunks, retries, text: shown('text'), reasoning: shown('reasoning'), calls: callsOf(reply.parts) };
}

/** A reply as it reads back from the log, and the results of its calls. */
export function stepOf({ parts, model }: ModelReply, response: Json = 'sunny'): PromptMessage[] {
  const results = callsOf(parts).map(({ id, name }) => ({ functionResponse: { id, name, response } }));
  const said: PromptMessage = { role: 'model', model, parts: JSON.parse(JSON.stringify(parts)) };
  return results.length > 0 ? [said, { role: 'function', parts: results }] : [said];
}
