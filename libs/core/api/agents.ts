import { z } from 'zod';
import { AgentDefinition } from '../definition.ts';
import { Name } from '../names.ts';
import { SecretRef } from '../tenant.ts';

export const SaveAgentQuery = z.strictObject({
  dryRun: z.stringbool().default(false).describe('Store nothing, and answer 200 with every fault that was found.'),
});
export type SaveAgentQuery = z.infer<typeof SaveAgentQuery>;

export const SavedAgent = z.object({ name: Name, version: z.int() });
export type SavedAgent = z.infer<typeof SavedAgent>;

export const AgentFault = z.object({
  code: z.string(),
  path: z.string().describe('Such as agents[1].tools[0]. Empty for the definition as a whole.'),
  message: z.string().describe('Without the path.'),
});
export type AgentFault = z.infer<typeof AgentFault>;

/** The answer to a dry run. */
export const AgentCheck = z.object({
  name: Name,
  version: z.int().optional().describe('The current one. Absent for a new agent.'),
  changed: z.boolean().describe('Whether the definition differs from the current one.'),
  faults: z.array(AgentFault).describe('Empty if a save would succeed. Faults of form come alone, before all others.'),
});
export type AgentCheck = z.infer<typeof AgentCheck>;

export const AgentVersion = SavedAgent.extend({
  createdAt: z.number().describe('Unix seconds.'),
  definition: AgentDefinition,
});
export type AgentVersion = z.infer<typeof AgentVersion>;

/** An agent that a tenant can run: one of its own, or one that the operator grants it. */
export const AgentSummary = AgentVersion.extend({
  type: z.string(),
  description: z.string().optional(),
  endUsers: z.boolean(),
  shared: z.boolean().describe("It is the operator's. One that comes from an extension has version 0."),
  definition: AgentDefinition.optional().describe('Absent for a shared agent.'),
  secrets: z.array(SecretRef).optional().describe("The tenant's secrets that a shared agent uses. Not in lists."),
});
export type AgentSummary = z.infer<typeof AgentSummary>;
