import type { LanguageModelV4, LanguageModelV4CallOptions, LanguageModelV4Message } from '@ai-sdk/provider';
import type { JsonObject, ModelRequest, ModelSettings } from '#core';
import { toolSchema } from '../schemas.ts';
import { cachePlan, instructionWithSchema, outputLimitOf, providerToolsOf, toolChoiceOf } from '../settings.ts';
import type { Family } from './family.ts';

type Tools = NonNullable<LanguageModelV4CallOptions['tools']>;

export interface Binding {
  family: Family;
  settings: ModelSettings;
  providerOptions: JsonObject;
}

const shownSchemas = new WeakMap<JsonObject, JsonObject>();

function shownSchema(schema: JsonObject): JsonObject {
  let shown = shownSchemas.get(schema);
  if (!shown) shownSchemas.set(schema, (shown = toolSchema(schema)));
  return shown;
}

export function callOptions(
  model: LanguageModelV4,
  { family, settings, providerOptions }: Binding,
  request: ModelRequest,
  history: readonly LanguageModelV4Message[],
): LanguageModelV4CallOptions {
  const providerTools = providerToolsOf(settings).flatMap(({ name, options }): Tools => {
    const id = family.tools?.[name];
    return id ? [{ type: 'provider', id, name, args: options }] : [];
  });
  // Citations and grounding, which providers' own tools bring, do not go with constrained output.
  const mayBeNative = settings.structuredOutput !== 'prompt' && providerTools.length === 0;
  const tuning = family.tune({
    modelId: model.modelId,
    settings,
    cache: cachePlan(settings),
    sessionKey: request.session.key,
    outputSchema: mayBeNative && request.outputSchema?.type === 'object' ? request.outputSchema : undefined,
  });
  const instruction = (tuning.outputSchema ? request.instruction : instructionWithSchema(request))?.toWellFormed();
  const tools: Tools = [
    ...providerTools,
    ...request.tools.map(({ name, description, inputSchema }, index) => ({
      type: 'function' as const,
      name,
      description,
      inputSchema: shownSchema(inputSchema),
      providerOptions: index === request.tools.length - 1 ? tuning.onLastTool : undefined,
    })),
  ];
  const choice = tools.length > 0 ? toolChoiceOf(settings, request) : undefined;
  return {
    prompt: [
      ...(instruction
        ? [{ role: 'system' as const, content: instruction, providerOptions: tuning.onInstruction }]
        : []),
      ...history,
    ],
    tools: tools.length > 0 ? tools : undefined,
    toolChoice: typeof choice === 'object' ? { type: 'tool', toolName: choice.name } : choice && { type: choice },
    responseFormat: tuning.outputSchema && { type: 'json', name: 'answer', schema: tuning.outputSchema },
    temperature: settings.temperature,
    topP: settings.topP,
    maxOutputTokens: outputLimitOf(settings, request),
    stopSequences: settings.stop,
    reasoning: settings.reasoning,
    providerOptions: { [family.namespace]: { ...tuning.options, ...providerOptions } },
  };
}
