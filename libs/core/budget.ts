import { z } from 'zod';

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
