import { type ModelRequest, type PlannedCall, roundCost, tokensInPrompt, tokensInText, type Usage } from '#core';
import { LRUCache } from 'lru-cache';
import type { Price, Target } from './target.ts';
import { priced } from './usage.ts';

/** What an answer is expected to stay under, when nothing caps it. */
const EXPECTED_OUTPUT_TOKENS = 4096;
/** For a provider that tells its price only afterwards. Guessing high only makes calls take turns near a budget's end. */
const HIGH_PRICE: Price = { input: 15, output: 75, cacheRead: 1.5 };
/** By model: the cost that its provider told for the last call, as a share of what `HIGH_PRICE` would have made it. */
const toldShares = new LRUCache<string, number>({ max: 1000 });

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

/** What a call that ended well is charged. `usage` is priced. */
export function finalUsage(target: Target, usage: Usage): Usage {
  if (usage.cost !== null && awaitsCost(target)) {
    const high = priced(usage, HIGH_PRICE).cost;
    if (high) toldShares.set(target.name, usage.cost / high);
  }
  return usage;
}

/** For a call that was cut short, or whose provider counted nothing: it is billed all the same. */
export function estimatedUsage(request: ModelRequest, target: Target, writtenCharacters: number): Usage {
  const usage = { inputTokens: tokensInPrompt(request), outputTokens: tokensInText(writtenCharacters), cost: null };
  if (!awaitsCost(target)) return priced(usage, target.price);
  // Otherwise whoever cancels each call just before its end would pass any budget of dollars.
  return { ...usage, cost: roundCost(priced(usage, HIGH_PRICE).cost! * (toldShares.get(target.name) ?? 1)) };
}

/** The operator pays, and learns how much only from the end of an answer. */
function awaitsCost({ price, lacksPrice, kind, labels }: Target): boolean {
  return !price && !lacksPrice && kind !== undefined && labels[0] !== '_tenant';
}
