import { type ModelRequest, type PlannedCall, tokensInPrompt, tokensInText, type Usage } from '#core';
import type { Price, Target } from './target.ts';
import { priced } from './usage.ts';

/** What an answer is expected to stay under, when nothing caps it. */
const EXPECTED_OUTPUT_TOKENS = 4096;
/** For a provider that tells its price only afterwards. Guessing high only makes calls take turns near a budget's end. */
const HIGH_PRICE: Price = { input: 15, output: 75 };

export function plannedCall(request: ModelRequest, target: Target): PlannedCall {
  const outputTokens = request.maxTokens ?? target.maxOutputTokens ?? EXPECTED_OUTPUT_TOKENS;
  return {
    request,
    model: target.name,
    lacksPrice: target.lacksPrice,
    estimate: () =>
      priced({ inputTokens: tokensInPrompt(request), outputTokens, cost: null }, target.price ?? HIGH_PRICE),
  };
}

/** For a call that was cut short, or whose provider counted nothing: it is billed all the same. */
export function estimatedUsage(request: ModelRequest, target: Target, writtenCharacters: number): Usage {
  const usage = { inputTokens: tokensInPrompt(request), outputTokens: tokensInText(writtenCharacters), cost: null };
  return priced(usage, target.price);
}
