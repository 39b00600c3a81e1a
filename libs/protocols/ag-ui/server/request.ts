import { type Message, omitOptionalNulls, type RunAgentInput } from '@ag-ui/core';
import { RunAgentInputSchema } from '@ag-ui/core/schemas';
import { z } from 'zod';
import { type Content, JsonObject, Name, NewMessage, parseWith, type RunOptions } from '#core';
import { fromAgUi } from '../../a2ui/inbound.ts';
import { briefingOf } from '../../briefing.ts';

const Tools = z.object({
  tools: z.array(z.object({ name: Name, description: z.string(), parameters: JsonObject.optional() })).max(1000),
});
const Said = z.object({ message: NewMessage });
const NO_ARGUMENTS = { type: 'object', properties: {} };

/** Clients in other languages write `null` for what is absent. */
export function parseInput(body: unknown): RunAgentInput {
  const input =
    RunAgentInputSchema.safeParse(body).data ??
    parseWith(RunAgentInputSchema, omitOptionalNulls(body, 'RunAgentInput'));
  return input as RunAgentInput;
}

/** Checks the files of a user's message as the native API does. */
export function checkedContent(content: Content): Content {
  const hasFiles = content.role === 'user' && !content.parts.every((part) => 'text' in part);
  return hasFiles ? parseWith(Said, { message: content }).message : content;
}

export function isInstruction(message: Message): message is Extract<Message, { role: 'system' | 'developer' }> {
  return message.role === 'system' || message.role === 'developer';
}

/**
 * What a request adds to the run that it starts, and the user's action on a surface, if it has one. Its `context` is
 * what the page shows, so that is the user's whoever sends it.
 */
export function optionsOf(
  input: RunAgentInput,
  isOperator: boolean,
): { options: RunOptions; action: Content | undefined } {
  const a2ui = fromAgUi(input.forwardedProps, input.context);
  const instructions = input.messages.filter(isInstruction).map(({ content }) => content);
  const context = [...a2ui.context.map(({ description, value }) => `${description}:\n${value}`), a2ui.options.listing];
  const tools = input.tools.length > 0 ? parseWith(Tools, input).tools : [];
  const byName = new Map(
    tools.map(({ name, description, parameters }) => [
      name,
      { name, description, inputSchema: parameters ?? NO_ARGUMENTS },
    ]),
  );
  return {
    action: a2ui.message,
    options: {
      clientTools: byName.size > 0 ? [...byName.values()] : undefined,
      ...(isOperator ? briefingOf(instructions, context) : briefingOf([], [...instructions, ...context])),
      streamsArguments: true,
      protocol: a2ui.options.protocol,
    },
  };
}
