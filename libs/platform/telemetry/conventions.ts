import type { EventOf, FunctionCall, ModelReply, ModelRequest, ModelSettings } from '#core';
import { contentOf, messagesOf, partsOf } from './content.ts';
import type { Attributes, SpanStart } from './tracing.ts';

// OpenTelemetry's GenAI conventions are not stable yet, so all their attributes are named here and nowhere else.

type Description = Pick<SpanStart, 'name' | 'kind' | 'attributes'>;

/** Where the conventions' name for a provider is not ours. */
const PROVIDERS = new Map([
  ['gemini', 'gcp.gemini'],
  ['vertex', 'gcp.vertex_ai'],
  ['mistral', 'mistral_ai'],
  ['xai', 'x_ai'],
]);
const FINISH_REASONS = new Map([
  ['tool_calls', 'tool_call'],
  ['filter', 'content_filter'],
]);

export function idsOf(tenant: string | undefined, sessionId?: string, runId?: string): Attributes {
  return { 'keelson.tenant': tenant, 'gen_ai.conversation.id': sessionId, 'keelson.run.id': runId };
}

/** Workflows too: the conventions leave `invoke_workflow` to frameworks in which a workflow is not an agent. */
export function agentSpan(name: string, version: number | undefined): Description {
  return operation('invoke_agent', name, { 'gen_ai.agent.name': name, 'gen_ai.agent.version': version?.toString() });
}

export function toolSpan({ name, callId, author, error }: EventOf<'tool.result'>): Description {
  // A name that is no tool's is whatever the model wrote.
  const known = error?.code === 'unknown_tool' ? '_unknown' : name;
  return operation('execute_tool', known, {
    'gen_ai.tool.name': known,
    'gen_ai.tool.call.id': callId,
    'gen_ai.agent.name': author,
  });
}

export function toolContent(call: FunctionCall | undefined, { response, error }: EventOf<'tool.result'>): Attributes {
  return {
    'gen_ai.tool.call.arguments': call && contentOf(call.args),
    'gen_ai.tool.call.result': error ? undefined : contentOf(response),
  };
}

/** `model` is "provider/model-id". `kind` is the provider's, if it has one. */
export function chatSpan(
  model: string,
  kind: string | undefined,
  settings: ModelSettings,
  request: ModelRequest,
): Description {
  const provider = kind ?? model.slice(0, model.indexOf('/'));
  const described = operation('chat', modelIdOf(model), {
    'gen_ai.provider.name': PROVIDERS.get(provider) ?? provider,
    'gen_ai.request.model': modelIdOf(model),
    'gen_ai.request.stream': !settings.buffered,
    'gen_ai.request.temperature': settings.temperature,
    'gen_ai.request.top_p': settings.topP,
    'gen_ai.request.max_tokens': request.maxTokens ?? settings.maxOutputTokens,
    'gen_ai.output.type': request.outputSchema && 'json',
  });
  return { ...described, kind: 'CLIENT' };
}

export function chatResult({ model, finishReason, usage }: ModelReply, firstChunkSeconds: number): Attributes {
  return {
    'gen_ai.response.model': modelIdOf(model),
    'gen_ai.response.finish_reasons': [finishReason],
    'gen_ai.response.time_to_first_chunk': firstChunkSeconds,
    'gen_ai.usage.input_tokens': usage.inputTokens,
    'gen_ai.usage.output_tokens': usage.outputTokens,
    'gen_ai.usage.reasoning.output_tokens': usage.reasoningTokens,
    'gen_ai.usage.cache_read.input_tokens': usage.cacheReadTokens,
    'gen_ai.usage.cache_write.input_tokens': usage.cacheWriteTokens,
    'keelson.usage.cost': usage.cost ?? undefined,
  };
}

export function chatContent({ instruction, messages, tools }: ModelRequest, reply: ModelReply | undefined): Attributes {
  const answer = reply && {
    role: 'assistant',
    parts: partsOf(reply.parts),
    finish_reason: FINISH_REASONS.get(reply.finishReason) ?? reply.finishReason,
  };
  return {
    'gen_ai.system_instructions': instruction && JSON.stringify(partsOf([{ text: instruction }])),
    'gen_ai.input.messages': messagesOf(messages),
    'gen_ai.output.messages': answer && JSON.stringify([answer]),
    'gen_ai.tool.definitions':
      tools.length > 0 ? JSON.stringify(tools.map(({ name }) => ({ type: 'function', name }))) : undefined,
  };
}

function operation(name: string, subject: string, attributes: Attributes): Description {
  return { name: `${name} ${subject}`, attributes: { 'gen_ai.operation.name': name, ...attributes } };
}

function modelIdOf(model: string): string {
  return model.slice(model.indexOf('/') + 1);
}
