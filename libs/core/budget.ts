import { z } from 'zod';
import type { ModelRequest } from './model.ts';
import type { Usage } from './usage.ts';

const Tokens = z.int().min(0);
const Dollars = z.number().min(0).max(1e9);

/** Days and months are those of UTC. */
export const Budget = z.strictObject({
  tokensPerDay: Tokens.optional().describe('Input and output tokens together.'),
  costPerMonth: Dollars.optional().describe('US dollars.'),
});
export type Budget = z.infer<typeof Budget>;

export const RunBudget = z.strictObject({
  tokens: Tokens.optional().describe('Input and output tokens together.'),
  cost: Dollars.optional().describe('US dollars.'),
});
export type RunBudget = z.infer<typeof RunBudget>;

/** One try at one model, before it is made. */
export interface PlannedCall {
  request: ModelRequest;
  model: string;
  /** Nobody has said what the model costs, so a budget of dollars could not hold. */
  lacksPrice: boolean;
  /** What it may use. Asked only under a budget. */
  estimate(): Usage;
}

/** Called once, when the call has ended. Without `usage`, the provider refused it and charges nothing. */
export type Settle = (usage: Usage | undefined) => void;

/** Lets one tenant's model calls through, and counts them. It throws `budget_exceeded`, and may make a call wait. */
export type Meter = (call: PlannedCall) => Promise<Settle>;
