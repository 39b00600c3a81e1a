import { z } from 'zod';
import type { Content } from '../content.ts';
import { JsonObject } from '../json.ts';
import type { Usage } from '../usage.ts';

export const Time = z.number().describe('Unix seconds.');

export const NoFields = z.strictObject({});

export const Deleted = z.object({ deleted: z.int() });
export type Deleted = z.infer<typeof Deleted>;

export const FailureShape = z.object({ code: z.string(), message: z.string() });

export const CallShape = z.object({ id: z.string(), name: z.string(), args: JsonObject });

export const UsageShape = z.object({
  inputTokens: z.int(),
  outputTokens: z.int(),
  reasoningTokens: z.int().optional(),
  cacheReadTokens: z.int().optional(),
  cacheWriteTokens: z.int().optional(),
  cost: z.number().nullable().describe('US dollars; null when unknown.'),
}) satisfies z.ZodType<Usage>;

export const ErrorShape = z
  .object({ error: z.string(), code: z.string(), details: JsonObject.optional() })
  .meta({ id: 'Error' });
export type ErrorShape = z.infer<typeof ErrorShape>;

/** The reference names the kinds of parts, and the type spells them out. */
export const ContentShape = z
  .object({
    role: z.enum(['user', 'model', 'function']),
    parts: z.array(
      JsonObject.describe('One of: text, inlineData, fileData, data, reasoning, functionCall, functionResponse.'),
    ),
  })
  .meta({ id: 'Content' }) as z.ZodType as z.ZodType<Content>;

export const EventShape = z
  .looseObject({
    id: z.string(),
    type: z.string(),
    seq: z.int().optional().describe('Absent on events that are not stored.'),
    time: Time,
    invocationId: z.string(),
    branch: z.string(),
    author: z.string(),
    partial: z.boolean(),
    turnComplete: z.boolean(),
    interrupted: z.boolean(),
    actions: z.object({ stateDelta: JsonObject, artifactDelta: z.record(z.string(), z.int()), escalate: z.boolean() }),
    content: ContentShape.optional(),
    errorCode: z.string().optional(),
    errorMessage: z.string().optional(),
  })
  .meta({ id: 'Event' });
