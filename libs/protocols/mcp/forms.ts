import { z } from 'zod';
import { type Answer, takesReply, type Json, type JsonObject, parseIfJson, type Pause } from '#core';
import { wordsOf } from '../pause-words.ts';

/** What an elicitation asks. ACP has the same forms as MCP. */
export interface Form {
  message: string;
  requestedSchema: { type: 'object'; properties: Record<string, Field>; required: string[] };
}

const FormReply = z.object({ action: z.string(), content: z.record(z.string(), z.unknown()).nullish() });

const about = { title: z.string().optional(), description: z.string().optional() };
const choices = z.array(z.string());

/** Other keywords are left out of the form. The answer is still checked against them. */
const Field = z.union([
  z.object({ type: z.literal('string').default('string'), ...about, enum: choices, default: z.string().optional() }),
  z.object({
    type: z.literal('string'),
    ...about,
    minLength: z.number().optional(),
    maxLength: z.number().optional(),
    format: z.enum(['email', 'uri', 'date', 'date-time']).optional().catch(undefined),
    default: z.string().optional(),
  }),
  z.object({
    type: z.enum(['number', 'integer']),
    ...about,
    minimum: z.number().optional(),
    maximum: z.number().optional(),
    default: z.number().optional(),
  }),
  z.object({ type: z.literal('boolean'), ...about, default: z.boolean().optional() }),
  z.object({ type: z.literal('array'), ...about, items: z.object({ type: z.literal('string'), enum: choices }) }),
]);
type Field = z.infer<typeof Field>;

const FlatObject = z.object({
  type: z.literal('object'),
  properties: z.record(z.string(), Field).refine((fields) => Object.keys(fields).length > 0),
  required: z.array(z.string()).default([]),
});

export function formOf(pause: Pause): Form {
  const { kind, call } = pause;
  const message = wordsOf(pause);
  if (takesReply(pause)) return { message, requestedSchema: layoutOf(pause.schema).fields };
  if (kind === 'auth')
    return { message, requestedSchema: only('approve', { type: 'boolean', title: 'I have signed in' }) };
  return {
    message: `${message}\nAllow the call of "${call.name}" with ${JSON.stringify(call.args)}?`.trimStart(),
    requestedSchema: only('approve', { type: 'boolean', title: 'Allow' }),
  };
}

/** Only an explicit yes approves. */
export function answerOf(pause: Pause, reply: unknown): Answer {
  const { action, content } = FormReply.safeParse(reply).data ?? {};
  const pauseId = pause.id;
  const declined: Answer = { pauseId, decision: 'deny', reason: 'The user declined.' };
  if (action !== 'accept') return action === 'decline' ? declined : { ...declined, reason: 'The user gave no answer.' };
  if (takesReply(pause)) return { pauseId, value: layoutOf(pause.schema).read((content ?? {}) as JsonObject) };
  return content?.['approve'] === true ? { pauseId, decision: 'approve' } : declined;
}

/** The model hears what was wrong, and can ask again. */
export function misfit({ pauseId }: Answer, problem: string): Answer {
  return { pauseId, decision: 'deny', reason: `The user's reply does not fit the schema. ${problem}`.slice(0, 2000) };
}

/** A form is flat, so a nested value is typed in as JSON. */
function layoutOf(schema: JsonObject = { type: 'string' }): {
  fields: Form['requestedSchema'];
  read(content: JsonObject): Json;
} {
  const flat = FlatObject.safeParse(schema).data;
  if (flat) return { fields: flat, read: (content) => content };
  const field = Field.safeParse(schema).data;
  if (field) return { fields: only('answer', field), read: ({ answer = null }) => answer };
  return {
    fields: only('answer', { type: 'string', description: `JSON that meets ${JSON.stringify(schema)}` }),
    read: ({ answer = null }) => (typeof answer === 'string' ? parsed(answer) : answer),
  };
}

function only(name: string, field: Field): Form['requestedSchema'] {
  return { type: 'object', properties: { [name]: field }, required: [name] };
}

function parsed(text: string): Json {
  const value = parseIfJson(text);
  return value === undefined ? text : value;
}
