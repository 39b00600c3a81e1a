import type { z } from 'zod';
import { AgentSummary, AgentVersion } from './agents.ts';

/** As the operator sees it. */
export const SharedAgent = AgentSummary.omit({ secrets: true }).extend(AgentVersion.shape);
export type SharedAgent = z.infer<typeof SharedAgent>;
