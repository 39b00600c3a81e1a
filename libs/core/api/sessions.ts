import { z } from 'zod';
import { Json, JsonObject } from '../json.ts';
import { Id, Name } from '../names.ts';
import { StateDelta } from '../state.ts';
import { PageQuery, Seq } from './paging.ts';
import { CallShape, FailureShape, Time } from './shapes.ts';

export const SessionsQuery = PageQuery.extend({
  appName: Name.optional(),
  userId: Id.optional(),
  query: z
    .union([z.literal(''), Id])
    .optional()
    .describe("Text to find in a session's id, user id or title, in any letter case."),
});
export type SessionsQuery = z.infer<typeof SessionsQuery>;

export const EventsQuery = PageQuery.extend({
  after: Seq.optional(),
  limit: z.coerce.number<number>().int().min(1).max(5000).default(1000),
});
export type EventsQuery = z.infer<typeof EventsQuery>;

export const SessionChanges = z.strictObject({
  stateDelta: StateDelta.optional().describe('Replaces the keys that it has; null removes one.'),
  state: StateDelta.optional().describe('The same, under the name that it has when a session is created.'),
});
export type SessionChanges = z.infer<typeof SessionChanges>;

export const ForkRequest = z.strictObject({
  seq: z.int().min(0).optional().describe('The last event to keep. Default: all.'),
  sessionId: Id.optional(),
});
export type ForkRequest = z.infer<typeof ForkRequest>;

export const SessionIdentity = z.object({ sessionId: z.string(), appName: z.string(), userId: z.string() });
export type SessionIdentity = z.infer<typeof SessionIdentity>;

export const SessionSummary = SessionIdentity.extend({
  title: z.string().optional().describe('The beginning of its first user message.'),
  seq: z.int().describe('Of its last event.'),
  activeInvocationId: z.string().optional(),
  createdAt: Time,
  updatedAt: Time.describe('Of its last event, in unix seconds.'),
});
export type SessionSummary = z.infer<typeof SessionSummary>;

export const SessionDetail = SessionSummary.extend({ state: JsonObject.describe('With the user: and app: keys.') });
export type SessionDetail = z.infer<typeof SessionDetail>;

export const TaskShape = z.object({
  id: z.string(),
  invocationId: z.string(),
  call: CallShape,
  status: z.enum(['awaiting_approval', 'queued', 'running', 'completed', 'failed', 'cancelled']),
  background: z.boolean(),
  attempts: z.int(),
  progress: Json.optional(),
  result: Json.optional(),
  error: FailureShape.optional(),
  createdAt: Time,
});
export type Task = z.infer<typeof TaskShape>;
