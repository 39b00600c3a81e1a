import { z } from 'zod';
import { Name } from '#core';

const A2aTable = z.strictObject({
  root_agent: Name.optional().describe(
    'The agent whose card is at `/.well-known/agent-card.json`. It needs `publicCard`.',
  ),
  root_tenant: Name.default('default').describe("That agent's tenant."),
});

const OutboxTable = z.strictObject({
  timeout_seconds: z.number().positive().max(300).default(10).describe('How long a receiver has to answer.'),
  retry_seconds: z
    .number()
    .positive()
    .max(3600)
    .default(1)
    .describe('The first wait after a failure. It doubles, up to an hour.'),
  max_attempts: z.int().min(1).max(1000).default(20).describe('Attempts after which a notification is dropped.'),
});
export type OutboxConfig = z.infer<typeof OutboxTable>;

export const a2aConfigShape = {
  a2a: A2aTable.prefault({}),
  outbox: OutboxTable.prefault({}).describe('The delivery of webhooks and of A2A push notifications.'),
};
