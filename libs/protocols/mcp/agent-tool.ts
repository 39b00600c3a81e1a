import type { CallToolResult, GetPromptResult, Prompt, Tool } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { type AgentDefinition, Id, takesReply, type JsonObject, type Pause, renderJson, type Run } from '#core';
import { wordsOf } from '../pause-words.ts';
import type { Refusal } from '../refusal.ts';
import { linksOf } from './resources.ts';

const Arguments = z.strictObject({
  message: z.string().min(1).optional().describe('What to ask or tell the agent.'),
  sessionId: Id.optional().describe('From an earlier result, to continue that conversation. Omit it for a new one.'),
  invocationId: Id.optional().describe(
    'In place of a message: from a result that was "waiting", to see how it went on.',
  ),
});

export const CallArguments = Arguments.refine(
  ({ message, invocationId }) => (message === undefined) !== (invocationId === undefined),
  'Give either "message" or "invocationId"',
);

const { $schema: _draft, ...INPUT_SCHEMA } = z.toJSONSchema(Arguments);

export function toolOf(name: string, definition: AgentDefinition): Tool {
  return {
    name,
    description: definition.description || `Sends a message to the agent "${name}" and returns its answer.`,
    inputSchema: INPUT_SCHEMA as Tool['inputSchema'],
    outputSchema: {
      type: 'object',
      properties: {
        sessionId: { type: 'string' },
        invocationId: { type: 'string' },
        status: { type: 'string' },
        output: answerSchemaOf(definition) ?? { description: "The agent's answer." },
        artifacts: { type: 'array', items: { type: 'object' } },
        pauses: { type: 'array', items: { type: 'object' } },
        usage: { type: 'object' },
        error: { type: 'object' },
      },
      required: ['sessionId', 'invocationId', 'status'],
    },
  };
}

/** Hosts show prompts as commands, by which a user picks the agent instead of leaving that to the model. */
export function promptOf(name: string, { description }: AgentDefinition): Prompt {
  return {
    name,
    description: description || `Ask the agent "${name}".`,
    arguments: [{ name: 'message', required: true }],
  };
}

export function requestTo(name: string, message: string): GetPromptResult {
  const text = `Send this message with the tool "${name}", and show me the answer.\n\n${message}`;
  return { messages: [{ role: 'user', content: { type: 'text', text } }] };
}

/** Clients refuse a result that breaks the schema, so it is stated only where it is sure to hold and to mean the same. */
function answerSchemaOf(definition: AgentDefinition): JsonObject | undefined {
  if (definition.type !== 'llm' || !definition.outputSchema || definition.handoffs?.length) return undefined;
  const text = JSON.stringify(definition.outputSchema);
  if (/"\$(id|anchor|dynamicRef)":|"\$schema":"(?![^"]*2020-12)|"items":\[/.test(text)) return undefined;
  const { $schema: _dialect, ...schema } = JSON.parse(
    text.replaceAll('"$ref":"#', '"$ref":"#/properties/output'),
  ) as JsonObject;
  return schema;
}

/** Many hosts show their model the text alone, so that too says how to go on. */
export function resultOf(run: Run): CallToolResult {
  const { sessionId, invocationId, status, output, pauses, error } = run;
  const ids = JSON.stringify({ sessionId, invocationId, status });
  const said =
    status === 'waiting'
      ? pauses.map(describe).join('\n')
      : (error?.message ?? (status === 'completed' ? renderJson(output ?? '') : `The run was ${status}.`));
  return {
    content: [{ type: 'text', text: said }, { type: 'text', text: ids }, ...linksOf(run)],
    structuredContent: { ...run, output: output ?? undefined },
    isError: status !== 'completed' && status !== 'waiting',
  };
}

/** The words are for the host's model, and `_meta` for its code. */
export function refusalOf({ code, error, details }: Refusal): CallToolResult {
  const _meta = { 'keelson/error': { ...details, code } };
  return { content: [{ type: 'text', text: `${error} (${code})` }], isError: true, _meta };
}

function describe(pause: Pause): string {
  const { kind, by, call } = pause;
  const message = wordsOf(pause);
  if (takesReply(pause)) return `${message}\nTo answer, call again with the answer as "message", and this "sessionId".`;
  const awaited =
    kind === 'approval'
      ? `approval by ${by === 'staff' ? 'staff' : 'the user'}`
      : kind === 'auth'
        ? 'a sign-in'
        : "a client's result";
  return `${message}\nThe call of "${call.name}" awaits ${awaited}. Later, call again with this "invocationId".`.trimStart();
}
