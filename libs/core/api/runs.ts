import { z } from 'zod';
import { Json, JsonObject } from '../json.ts';
import { Id, Name } from '../names.ts';
import type { Pause } from '../pause.ts';
import type { Run } from '../wire.ts';
import { PageQuery } from './paging.ts';
import { SessionIdentity } from './sessions.ts';
import { CallShape, EventShape, FailureShape, Time, UsageShape } from './shapes.ts';

const Status = z.enum(['queued', 'running', 'waiting', 'completed', 'failed', 'cancelled', 'rejected']);

const PauseShape = z.object({
  id: z.string(),
  kind: z.enum(['approval', 'input', 'client_tool', 'auth']),
  by: z.enum(['staff', 'user']),
  branch: z.string(),
  call: CallShape,
  message: z.string().optional(),
  url: z.string().optional().describe('A page to open before answering.'),
  schema: JsonObject.optional(),
  expiresAt: Time.optional(),
}) satisfies z.ZodType<Pause>;

export const OpenPause = PauseShape.extend({ invocationId: z.string(), ...SessionIdentity.shape });
export type OpenPause = z.infer<typeof OpenPause>;

export const RunShape = z.object({
  invocationId: z.string(),
  sessionId: z.string(),
  status: Status,
  output: Json.optional().describe('The final text, or the parsed object.'),
  usage: UsageShape,
  artifacts: z.array(z.object({ name: z.string(), version: z.int() })),
  pauses: z.array(PauseShape),
  error: FailureShape.optional(),
}) satisfies z.ZodType<Run>;

export const RunWithEvents = RunShape.extend({ events: z.array(EventShape) });

export const RunsQuery = PageQuery.extend({
  sessionId: Id.optional(),
  appName: Name.optional(),
  userId: Id.optional(),
  status: Status.optional(),
});
export type RunsQuery = z.infer<typeof RunsQuery>;

export const RunSummary = SessionIdentity.extend({
  invocationId: z.string(),
  status: Status,
  createdAt: Time,
  updatedAt: Time.describe('When its status last changed, in unix seconds: for a run that has ended, its end.'),
});
export type RunSummary = z.infer<typeof RunSummary>;
