import { z } from 'zod';
import { Budget } from '../budget.ts';
import { Id, Name } from '../names.ts';

export const USAGE_GROUPS = ['day', 'agent', 'model', 'user'] as const;
export type UsageGroup = (typeof USAGE_GROUPS)[number];

const Day = z.iso.date('Use a day like 2027-01-31').refine((day) => day >= '2000', 'Use a day from 2000 on');

export const UsageQuery = z.strictObject({
  from: Day.optional().describe('The first day, in UTC. The default is 29 days before `to`.'),
  to: Day.optional().describe('The last day. The default is today.'),
  groupBy: z
    .string()
    .default('day')
    .transform((names) => [...new Set(names.split(',').filter(Boolean))])
    .pipe(z.array(z.enum(USAGE_GROUPS)))
    .describe(`Any of ${USAGE_GROUPS.join(', ')}, with commas between.`),
  agent: Name.optional(),
  model: Id.optional(),
  userId: Id.optional(),
  limit: z.coerce.number<number | string>().int().min(1).max(1000).default(1000),
  cursor: z.coerce
    .number<number | string>()
    .int()
    .min(0)
    .max(1e9)
    .default(0)
    .describe('The nextCursor of the page before.'),
});
export type UsageQuery = z.infer<typeof UsageQuery>;

export const UsageTotals = z.object({
  calls: z.int().describe('Model calls, with those that were cut short or tried again.'),
  inputTokens: z.int(),
  outputTokens: z.int(),
  cacheReadTokens: z.int().describe('The part of the input that came from a cache.'),
  cost: z.number().describe('US dollars, of the calls whose price is known.'),
  unpricedCalls: z.int(),
});
export type UsageTotals = z.infer<typeof UsageTotals>;

export const UsageRow = UsageTotals.extend({
  day: z.string().optional(),
  agent: z.string().optional().describe("The session's agent, which answers for all below it."),
  model: z.string().optional(),
  userId: z.string().optional(),
});
export type UsageRow = z.infer<typeof UsageRow>;

export const UsageReport = z.object({
  items: z.array(UsageRow).describe('By day, and within a day the most tokens first.'),
  nextCursor: z.string().nullable(),
  total: UsageTotals.describe('Of all pages.'),
  budget: Budget.describe("The tenant's, or with `userId` that user's."),
  spent: z.object({ tokensToday: z.int(), costThisMonth: z.number() }).describe('Against that budget.'),
});
export type UsageReport = z.infer<typeof UsageReport>;
