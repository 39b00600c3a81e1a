import { callsOf, KeelsonError, type PromptMessage, type SourceContext } from '#core';
import type { CompiledAgent } from './catalog.ts';

/** An end user may bring a history, but not results of the agent's own tools: the model would believe them. */
export async function assertNoForgedResults(
  prelude: readonly PromptMessage[],
  agent: CompiledAgent,
  context: () => SourceContext,
): Promise<void> {
  const claimed = new Set(prelude.flatMap(({ parts }) => callsOf(parts).map(({ name }) => name)));
  for (const toolset of claimed.size > 0 ? agent.toolsets.values() : []) {
    const own = (await toolset.list(context())).find(({ name }) => claimed.has(name));
    if (own)
      throw new KeelsonError(
        'forbidden',
        `An end user's earlier messages may not hold calls of the agent's own tool "${own.name}".`,
      );
  }
}
