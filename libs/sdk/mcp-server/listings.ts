import { ProtocolError, ProtocolErrorCode, ResourceNotFoundError, type Server } from '@modelcontextprotocol/server';
import { type AgentDefinition, Id } from '#core';
import { promptOf, requestTo, toolOf } from '#protocols/mcp/agent-tool';
import { addressOf, ARTIFACT_TEMPLATE, contentsOf } from '#protocols/mcp/resources';
import type { Refusal } from '#protocols/refusal';
import type { McpAgents } from './agents.ts';

/** The protocol's limit. */
const MAX_COMPLETIONS = 100;

/** What of an error may be shown. */
export type Explain = (error: unknown) => Refusal;

/** The requests that run nothing. */
export function serveListings(server: Server, agents: McpAgents, explain: Explain): void {
  /** The SDK would send any error's own message. */
  function internal(error: unknown): never {
    throw new ProtocolError(ProtocolErrorCode.InternalError, explain(error).error);
  }

  async function list<Item>(
    cursor: string | undefined,
    itemOf: (name: string, definition: AgentDefinition) => Item,
  ): Promise<{ items: Item[]; nextCursor?: string }> {
    if (!Id.optional().safeParse(cursor).success)
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, 'This is not a cursor of ours.');
    const { items, nextCursor } = await agents.list(cursor).catch(internal);
    return {
      items: items.map(({ name, definition }) => itemOf(name, definition)),
      nextCursor: nextCursor ?? undefined,
    };
  }

  server.setRequestHandler('tools/list', async ({ params }) => {
    const { items: tools, nextCursor } = await list(params?.cursor, toolOf);
    return { tools, nextCursor };
  });

  server.setRequestHandler('prompts/list', async ({ params }) => {
    const { items: prompts, nextCursor } = await list(params?.cursor, promptOf);
    return { prompts, nextCursor };
  });

  server.setRequestHandler('prompts/get', async ({ params: { name, arguments: given } }) => {
    if (!(await agents.has(name).catch(internal))) throw unknownAgent(name);
    if (!given?.['message']) throw new ProtocolError(ProtocolErrorCode.InvalidParams, 'Give the argument "message".');
    return requestTo(name, given['message']);
  });

  // Artifacts belong to conversations, and a connection has none of its own.
  server.setRequestHandler('resources/list', () => ({ resources: [] }));
  server.setRequestHandler('resources/templates/list', () => ({ resourceTemplates: [ARTIFACT_TEMPLATE] }));

  // Of all arguments, only an artifact's name comes from a list.
  server.setRequestHandler('completion/complete', async ({ params: { ref, argument, context } }) => {
    const sessionId =
      ref.type === 'ref/resource' && argument.name === 'name' && Id.safeParse(context?.arguments?.['sessionId']).data;
    const names = sessionId ? await agents.artifactNames(sessionId).catch(internal) : [];
    const values = names.filter((name) => name.startsWith(argument.value));
    return { completion: { values: values.slice(0, MAX_COMPLETIONS), hasMore: values.length > MAX_COMPLETIONS } };
  });

  server.setRequestHandler('resources/read', async ({ params: { uri } }) => {
    const address = addressOf(uri);
    const artifact = address && (await agents.artifact(...address).catch(internal));
    if (!artifact) throw new ResourceNotFoundError(uri);
    return contentsOf(uri, artifact);
  });
}

export function unknownAgent(name: string): ProtocolError {
  return new ProtocolError(
    ProtocolErrorCode.InvalidParams,
    `There is no agent "${name.slice(0, 80)}". tools/list has them all.`,
  );
}
