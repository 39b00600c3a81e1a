import type { LanguageModelV4, LanguageModelV4CallOptions } from '@ai-sdk/provider';
import { KeelsonError } from '#core';
import type { Attempt } from '../attempt.ts';
import { settled } from '../completion.ts';
import { GrowingPrompt } from '../growing-prompt.ts';
import type { HistoryRules } from '../history.ts';
import type { Caller, Completion } from '../target.ts';
import { type Binding, callOptions } from './call-options.ts';
import { failureFrom } from './failure.ts';
import { sdkMessage } from './prompt.ts';
import { ReplyBuilder } from './reply.ts';

const MAX_PAUSES = 10;

/** Calls any of the AI SDK's models through its provider interface, which does no retrying of its own. */
export function sdkModelCaller(model: LanguageModelV4, binding: Binding & HistoryRules): Caller {
  const context = [model.provider, model.modelId, binding.settings.providerTools];
  const prompt = new GrowingPrompt(binding, context, (messages) =>
    messages.map((message) => sdkMessage(message, model.specificationVersion)),
  );
  return async (request, attempt) => {
    const { pieces, prefix } = prompt.write(request);
    const options = callOptions(model, binding, request, pieces.flat());
    const completion = await complete(model, options, binding.settings.buffered ? generate : stream, attempt);
    return { ...completion, parts: prefix.stamp(completion.parts) };
  };
}

async function complete(
  model: LanguageModelV4,
  options: LanguageModelV4CallOptions,
  call: typeof stream,
  attempt: Attempt,
): Promise<Completion> {
  const reply = new ReplyBuilder(attempt);
  let { prompt } = options;
  for (let pauses = 0; pauses <= MAX_PAUSES; pauses++) {
    await call(model, { ...options, prompt, abortSignal: attempt.signal }, reply).catch((error: unknown) => {
      throw failureFrom(error);
    });
    if (!reply.takePause()) return settled(reply.complete());
    prompt = [...options.prompt, sdkMessage({ role: 'model', parts: reply.parts }, model.specificationVersion)];
  }
  throw new KeelsonError('model_error', `paused its own tools more than ${MAX_PAUSES} times in one answer`);
}

async function stream(model: LanguageModelV4, options: LanguageModelV4CallOptions, reply: ReplyBuilder): Promise<void> {
  const result = await model.doStream(options);
  // After a failure the attempt aborts the request. Cancelling the SDK's pipes too can leave a write rejected unheard.
  for await (const part of result.stream.values({ preventCancel: true })) reply.add(part);
}

async function generate(
  model: LanguageModelV4,
  options: LanguageModelV4CallOptions,
  reply: ReplyBuilder,
): Promise<void> {
  const { warnings, content, finishReason, usage } = await model.doGenerate(options);
  reply.add({ type: 'stream-start', warnings });
  for (const item of content) reply.add(item);
  reply.add({ type: 'finish', finishReason, usage });
}
