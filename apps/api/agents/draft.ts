import { AgentDefinition, parseWith } from '#core';
import { AgentCheck, type SaveAgentQuery, SavedAgent } from '#core/api/agents';
import { faultsOfForm } from '#sdk/agents/faults';
import type { Agents } from '#sdk/agents/agents';
import { z } from 'zod';

export type Draft = AgentDefinition | { refused: z.core.$ZodCatchCtx };

/** A dry run reports what a save refuses, so a body that is no definition must get as far as the route. */
export const Draft = (AgentDefinition as z.ZodType<Draft>).catch(
  // The OpenAPI document asks for a default, with no argument, and gets none.
  (refused) => refused && { refused },
);

export const SaveReply = z.union([SavedAgent, AgentCheck]);
export type SaveReply = z.infer<typeof SaveReply>;

export function saveDraft(
  agents: Agents,
  owner: string,
  name: string,
  draft: Draft,
  { dryRun }: SaveAgentQuery,
): Promise<SaveReply> {
  if (dryRun) return agents.dryRun(owner, name, 'refused' in draft ? faultsOfForm(draft.refused.error.issues) : draft);
  return agents.save(owner, name, 'refused' in draft ? parseWith(AgentDefinition, draft.refused.value) : draft);
}
