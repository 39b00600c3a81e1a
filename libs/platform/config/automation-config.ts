import { z } from 'zod';

const AutomationTable = z.strictObject({
  schedules_per_tenant: z.int().min(0).default(100).describe('How many schedules a tenant may have.'),
  min_interval_seconds: z
    .int()
    .min(1)
    .max(86_400)
    .default(60)
    .describe("The least time between a schedule's ticks. It is checked when a schedule is saved."),
  webhooks_per_tenant: z.int().min(0).max(100).default(10).describe('How many webhooks a tenant may have.'),
  logged_deliveries: z.int().min(1).default(1000).describe("How many attempts each webhook's log keeps."),
});
export type AutomationConfig = z.infer<typeof AutomationTable>;

export const automationConfigShape = {
  automation: AutomationTable.prefault({}).describe('Schedules and webhooks.'),
};
