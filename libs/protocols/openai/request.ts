import { z } from 'zod';
import { Id, JsonObject, Name, type RunOptions, type ToolSpec } from '#core';
import { briefingOf } from '../briefing.ts';

const TextPart = z.object({ type: z.literal('text'), text: z.string() });
const Text = z.union([z.string(), z.array(TextPart)]);

const UserPart = z.discriminatedUnion('type', [
  TextPart,
  z.object({ type: z.literal('image_url'), image_url: z.object({ url: z.string() }) }),
  z.object({ type: z.literal('input_audio'), input_audio: z.object({ data: z.string(), format: z.string() }) }),
  z.object({ type: z.literal('file'), file: z.object({ file_data: z.string() }) }),
]);
export type UserPart = z.infer<typeof UserPart>;

const ToolCall = z.object({ id: z.string(), function: z.object({ name: Name, arguments: z.string() }) });

const Message = z.discriminatedUnion('role', [
  z.object({ role: z.enum(['system', 'developer']), content: Text }),
  z.object({ role: z.literal('user'), content: z.union([z.string(), z.array(UserPart).max(1000)]) }),
  z.object({
    role: z.literal('assistant'),
    content: z.union([z.string(), z.array(z.object({ text: z.string().default('') }))]).nullish(),
    tool_calls: z.array(ToolCall).nullish(),
  }),
  z.object({ role: z.literal('tool'), tool_call_id: z.string(), content: Text }),
]);
export type Message = z.infer<typeof Message>;

const Tool = z.object({
  type: z.literal('function'),
  function: z.object({ name: Name, description: z.string().nullish(), parameters: JsonObject.nullish() }),
});

/** Sampling settings and limits are the agent's own, so those of the request pass unread. */
export const CompletionRequest = z.object({
  model: Name.describe("An agent's name."),
  messages: z.array(Message).min(1),
  stream: z.boolean().nullish(),
  stream_options: z.object({ include_usage: z.boolean().nullish() }).nullish(),
  tools: z.array(Tool).max(1000).nullish(),
  tool_choice: z
    .union([z.enum(['none', 'auto', 'required']), z.object({ function: z.object({ name: Name }) })])
    .nullish(),
  response_format: z
    .object({
      type: z.enum(['text', 'json_object', 'json_schema']),
      json_schema: z.object({ schema: JsonObject.optional() }).optional(),
    })
    .nullish(),
  n: z.literal(1, 'An agent gives one answer').nullish(),
  functions: z.never('Use "tools"').nullish(),
  user: Id.nullish().describe("With a tenant's key: whose run it is."),
});
export type CompletionRequest = z.infer<typeof CompletionRequest>;

export function plainText(content: string | { text: string }[] | null | undefined): string {
  return typeof content === 'string' ? content : (content ?? []).map(({ text }) => text).join('');
}

export function offeredTools({ tools, tool_choice: choice }: CompletionRequest): ToolSpec[] {
  if (!tools || choice === 'none') return [];
  const only = typeof choice === 'object' ? choice?.function.name : undefined;
  return tools
    .filter((tool) => (only ?? tool.function.name) === tool.function.name)
    .map(({ function: { name, description, parameters } }) => ({
      name,
      description: description ?? '',
      inputSchema: parameters ?? { type: 'object', properties: {} },
    }));
}

export function answerSchemaOf({ response_format: format }: CompletionRequest): JsonObject | undefined {
  return format && format.type !== 'text' ? (format.json_schema?.schema ?? { type: 'object' }) : undefined;
}

/** An agent takes many steps, perhaps with many models, so what the request demands of the answer is put in words. */
export function optionsOf(request: CompletionRequest, isOperator: boolean): RunOptions {
  const { messages, tool_choice: choice, response_format: format } = request;
  const tools = offeredTools(request);
  const schema = format?.json_schema?.schema;
  const mustCall = tools.length > 0 && choice && choice !== 'auto';
  const paragraphs = [
    ...messages.map((message) => isInstruction(message) && plainText(message.content)),
    mustCall && `Before you answer, call one of these tools: ${tools.map(({ name }) => name).join(', ')}.`,
    format && format.type !== 'text' && 'Answer with one JSON object and nothing else.',
    schema && `It must meet this JSON Schema: ${JSON.stringify(schema)}`,
  ];
  return {
    clientTools: tools.length > 0 ? tools : undefined,
    ...(isOperator ? briefingOf(paragraphs, []) : briefingOf([], paragraphs)),
  };
}

export function isInstruction(message: Message): message is Extract<Message, { role: 'system' | 'developer' }> {
  return message.role === 'system' || message.role === 'developer';
}
