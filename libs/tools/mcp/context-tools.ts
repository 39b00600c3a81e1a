import type { GetPromptResult, ReadResourceResult } from '@modelcontextprotocol/client';
import { z } from 'zod';
import type { Json, JsonObject, Tool, ToolContext } from '#core';
import { defineTool } from '../define-tool.ts';
import { type CallRequest, callServer } from './call.ts';
import type { Listing } from './connection.ts';
import { fileSaver, readBlock, readContents, summaryOf } from './results.ts';
import type { McpServer } from './server.ts';

const MAX_WAIT_SECONDS = 3600;
const UNCACHED = { cacheMode: 'bypass' } as const;

const NoInput = z.object({});
const Uri = z.string().min(1).max(8000);
const ReadInput = z.object({ uri: Uri });
const WatchInput = z.object({ uri: Uri, waitSeconds: z.number().positive().max(MAX_WAIT_SECONDS).default(60) });
const PromptInput = z.object({ name: z.string(), arguments: z.record(z.string(), z.string()).optional() });

function read<Result>(server: McpServer, context: ToolContext, send: CallRequest<Result>['send']): Promise<Result> {
  return callServer(server, { isRepeatable: true, send }, context);
}

export function resourceTools(server: McpServer, { hasSubscriptions }: Listing): Tool[] {
  const { name } = server.entry;
  const { artifacts } = server.environment;
  const tools = [
    defineTool({
      name: 'list_resources',
      description: `Lists the resources of ${name}, and its templates for the URIs of others.`,
      input: NoInput,
      readOnly: true,
      execute: (_args, context) =>
        read(server, context, async ({ client }, _extra, { signal }): Promise<JsonObject> => {
          const { resources } = await client.listResources(undefined, { signal, ...UNCACHED });
          const templates = await client.listResourceTemplates(undefined, { signal, ...UNCACHED }).then(
            ({ resourceTemplates }) => resourceTemplates,
            // Many servers with resources do not know this method.
            () => [],
          );
          return { resources: resources.map(summaryOf), templates: templates.map(summaryOf) };
        }),
    }),
    defineTool({
      name: 'read_resource',
      description: `Reads a resource of ${name}.`,
      input: ReadInput,
      readOnly: true,
      async execute({ uri }, context) {
        const result = await read<ReadResourceResult>(server, context, ({ client }, extra, options) =>
          client.readResource({ uri, ...extra }, { ...options, ...UNCACHED }),
        );
        const save = fileSaver(artifacts, context);
        const contents: Json[] = [];
        for (const item of result.contents) contents.push(await readContents(item, save));
        return { contents };
      },
    }),
  ];
  if (!hasSubscriptions) return tools;
  const watch = defineTool({
    name: 'watch_resource',
    description: `Waits until a resource of ${name} changes, for at most waitSeconds.`,
    input: WatchInput,
    readOnly: true,
    timeoutMs: (MAX_WAIT_SECONDS + 60) * 1000,
    execute: ({ uri, waitSeconds }, context) =>
      read(server, context, async (connection) => {
        const patience = AbortSignal.timeout(Math.ceil(waitSeconds * 1000));
        try {
          await connection.nextUpdate(uri, AbortSignal.any([context.signal, patience]));
          return { uri, changed: true };
        } catch (error) {
          if (patience.aborted) return { uri, changed: false };
          throw error;
        }
      }),
  });
  return [...tools, watch];
}

export function promptTools(server: McpServer): Tool[] {
  const { name } = server.entry;
  const { artifacts } = server.environment;
  return [
    defineTool({
      name: 'list_prompts',
      description: `Lists the prompts of ${name}, with their arguments.`,
      input: NoInput,
      readOnly: true,
      execute: (_args, context) =>
        read(server, context, async ({ client }, _extra, { signal }) => ({
          prompts: (await client.listPrompts(undefined, { signal, ...UNCACHED })).prompts.map(summaryOf),
        })),
    }),
    defineTool({
      name: 'get_prompt',
      description: `Gets the messages of a prompt of ${name}.`,
      input: PromptInput,
      readOnly: true,
      async execute(params, context) {
        const prompt = await read<GetPromptResult>(server, context, ({ client }, extra, options) =>
          client.getPrompt({ ...params, ...extra }, options),
        );
        const save = fileSaver(artifacts, context);
        const messages: Json[] = [];
        for (const { role, content } of prompt.messages) {
          messages.push({ role, ...(await readBlock(content, save)) });
        }
        return { description: prompt.description, messages };
      },
    }),
  ];
}
