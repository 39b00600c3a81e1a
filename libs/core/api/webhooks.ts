import { z } from 'zod';
import { Name } from '../names.ts';
import type { Run } from '../wire.ts';
import { Time } from './shapes.ts';

export const ReceiverUrl = z
  .url({ protocol: /^https?$/, error: 'Use a URL that starts with http:// or https://', abort: true })
  .max(2048)
  .regex(/^[^\p{Cc}\p{Cs}]*$/u, 'Use printable characters only');

export function hasNoCredentials(url: string): boolean {
  const { username, password } = new URL(url);
  return !username && !password;
}

export const WebhookEventType = z.enum(['run.finished', 'run.waiting']);
export type WebhookEventType = z.infer<typeof WebhookEventType>;

export const NewWebhook = z.strictObject({
  url: ReceiverUrl.refine(hasNoCredentials, 'Leave the user and password out, and check the signature')
    .optional()
    .describe('Required for a new webhook. Omitted: the one that it has.'),
  events: z.array(WebhookEventType).min(1).max(10),
  agents: z.array(Name).min(1).max(100).optional().describe('Omitted: the runs of every agent.'),
  paused: z.boolean().default(false).describe('Nothing is sent or kept for it. An answer of 410 sets this.'),
});
export type NewWebhook = z.input<typeof NewWebhook>;
export type WebhookSpec = z.output<typeof NewWebhook>;

export const Webhook = z.object({
  name: z.string(),
  origin: z.string().describe('Of its URL, whose path and query may be secret and are never returned.'),
  events: NewWebhook.shape.events,
  agents: NewWebhook.shape.agents,
  paused: z.boolean(),
  createdAt: Time,
  updatedAt: Time,
});
export type Webhook = z.infer<typeof Webhook>;

export const SavedWebhook = Webhook.extend({
  secret: z.string().optional().describe('Signs its messages. Shown only when the webhook is created.'),
});
export type SavedWebhook = z.infer<typeof SavedWebhook>;

export const SecretRotation = z.strictObject({
  graceSeconds: z.int().min(0).max(604_800).default(86_400).describe('How long the old secret signs as well.'),
});
export type SecretRotation = z.input<typeof SecretRotation>;

export const WebhookSecret = z.object({ secret: z.string() });
export type WebhookSecret = z.infer<typeof WebhookSecret>;

/** One attempt to send one message. */
export const Delivery = z.object({
  id: z.string(),
  messageId: z.string().describe('The webhook-id header, which every attempt at a message shares.'),
  event: WebhookEventType,
  invocationId: z.string(),
  attempt: z.int().describe('From 1.'),
  outcome: z.enum(['delivered', 'retrying', 'dropped']),
  status: z.int().optional().describe("The receiver's HTTP status, if it answered."),
  durationMs: z.int(),
  problem: z.string().optional(),
  time: Time,
});
export type Delivery = z.infer<typeof Delivery>;

type RunSummary = Pick<Run, 'invocationId' | 'sessionId' | 'status' | 'usage'>;

/** The body that a receiver gets. `data` is the run as it was at the event, or a summary if that is too large. */
export interface WebhookMessage {
  type: WebhookEventType;
  /** ISO 8601. */
  timestamp: string;
  data: { appName: string; userId: string; seq: number } & (Run | (RunSummary & { truncated: true }));
}
