import { z } from 'zod';
import { NewMessage } from '../content.ts';
import { Id, Name } from '../names.ts';
import { StateDelta } from '../state.ts';
import { FailureShape, Time } from './shapes.ts';

const MAX_CHARS = 100_000;

/** Kept as it was written, so that a schedule that was read can be put again. */
const Message = z.union([
  z.string().min(1),
  NewMessage.options[1].refine(
    ({ parts }) => !parts.some((part) => 'fileData' in part),
    'Each firing has a new session, which has no artifacts. Send the file as "inlineData"',
  ),
]);

const Fields = z.strictObject({
  agent: Name,
  cron: z
    .string()
    .trim()
    .min(1)
    .max(256)
    .describe('Minute, hour, day of the month, month and weekday, or a name such as "@daily".'),
  timezone: z.string().min(1).max(64).default('UTC').describe('An IANA name, such as "Europe/Lisbon".'),
  message: Message.describe('What each run begins with.'),
  state: StateDelta.optional().describe('Written at the start of each run.'),
  userId: Id.optional().describe('The user of its sessions. Omitted: "schedule:" and its name.'),
  overlap: z
    .enum(['skip', 'allow'])
    .default('skip')
    .describe('What a tick does while the run of an earlier one is running or waiting.'),
  paused: z.boolean().optional().describe('Omitted: as it was, or false for a new schedule.'),
});

export const NewSchedule = Fields.refine(
  ({ message, state }) => JSON.stringify([message, state]).length <= MAX_CHARS,
  `As JSON, "message" and "state" may have ${MAX_CHARS} characters together`,
);
export type NewSchedule = z.input<typeof NewSchedule>;
export type ScheduleSpec = z.output<typeof NewSchedule>;

export const Firing = z.object({
  scheduledAt: Time.describe('The tick, or the time of a request to run now. Unix seconds.'),
  firedAt: Time,
  trigger: z.enum(['cron', 'manual']),
  outcome: z.enum(['started', 'skipped', 'failed']).describe('Only "started" has a run. The others have an error.'),
  sessionId: z.string().optional(),
  invocationId: z.string().optional(),
  status: z
    .enum(['queued', 'running', 'waiting', 'completed', 'failed', 'cancelled', 'rejected'])
    .optional()
    .describe("The run's status now. Absent once its session is deleted."),
  error: FailureShape.optional(),
});
export type Firing = z.infer<typeof Firing>;

export const Schedule = z.object({
  name: z.string(),
  ...Fields.shape,
  userId: z.string(),
  paused: z.boolean(),
  nextAt: Time.nullable().describe('The next tick, in unix seconds. Null while it is paused.'),
  lastFiring: Firing.nullable(),
  createdAt: Time,
  updatedAt: Time,
});
export type Schedule = z.infer<typeof Schedule>;
