import type { CallToolResult, Tool as Definition } from '@modelcontextprotocol/client';
import { z } from 'zod';
import { isRepeatable, type JsonObject, KeelsonError, type Tool } from '#core';
import { defineTool } from '../define-tool.ts';
import { lenientCheck } from '../lenient-check.ts';
import { nameGiver } from '../unique-name.ts';
import { callServer } from './call.ts';
import type { Listing } from './connection.ts';
import { promptTools, resourceTools } from './context-tools.ts';
import { fileSaver, readToolResult, textIn } from './results.ts';
import type { McpServer } from './server.ts';

export const SIGN_IN_TOOL = 'authorize';
const TIMEOUT_MS = 300_000;
const MAX_NAME = 128;

export function toolsOf(server: McpServer, listing: Listing): Tool[] {
  const { resources, prompts } = server.entry;
  const giveName = nameGiver([SIGN_IN_TOOL], MAX_NAME);
  return [
    // One that can only run as an MCP task would fail every call.
    ...listing.tools
      .filter(({ execution }) => execution?.taskSupport !== 'required')
      .map((definition) => serverTool(server, definition)),
    ...(resources && listing.hasResources ? resourceTools(server, listing) : []),
    ...(prompts && listing.hasPrompts ? promptTools(server) : []),
  ].map((tool) => ({
    ...underPolicy(server, tool),
    // MCP allows dots and slashes, which providers do not.
    name: giveName(tool.name.replaceAll(/[^\w-]/g, '_')),
  }));
}

/** Listing cannot pause, so where even that needs the user's credentials, this tool asks for them. */
export function signInTool(server: McpServer): Tool {
  const { name } = server.entry;
  const tool = defineTool({
    name: SIGN_IN_TOOL,
    description: `Has the user sign in to ${name}. Call it only if you need ${name} and have no other tool of it.`,
    input: z.object({}),
    readOnly: true,
    async execute(_args, context) {
      await callServer(server, { isRepeatable: true, send: (connection) => connection.list() }, context);
      return `The user is signed in, and the tools of ${name} are now available.`;
    },
  });
  return underPolicy(server, tool);
}

function underPolicy({ entry }: McpServer, tool: Tool): Tool {
  return { timeoutMs: TIMEOUT_MS, ...tool, actions: () => [{ kind: 'mcp', server: entry.name, tool: tool.name }] };
}

function serverTool(
  server: McpServer,
  definition: Definition,
): Tool & Pick<Definition, 'annotations' | 'outputSchema'> {
  const { name, description, title, annotations, outputSchema } = definition;
  const { entry, environment } = server;
  const inputSchema = definition.inputSchema as JsonObject;
  const hints = entry.trusted ? { readOnly: annotations?.readOnlyHint, idempotent: annotations?.idempotentHint } : {};
  return {
    name,
    description: description ?? title ?? name,
    inputSchema,
    outputSchema,
    annotations,
    ...hints,
    // A warning can only make a call safer, so it needs no trust.
    destructive: annotations?.destructiveHint === true && annotations.readOnlyHint !== true,
    check: lenientCheck(inputSchema),
    async execute(args, context) {
      const result = await callServer<CallToolResult>(
        server,
        {
          isRepeatable: isRepeatable({ ...hints, ...entry }),
          async send({ client }, extra, options) {
            const answer = await client.callTool(
              { name, arguments: args, ...extra },
              { ...options, toolDefinition: definition },
            );
            if (answer.isError)
              throw new KeelsonError('tool_error', textIn(answer) || 'The tool failed, and gave no reason.');
            return answer;
          },
        },
        context,
      );
      return readToolResult(result, fileSaver(environment.artifacts, context));
    },
  };
}
