import { z } from 'zod';
import { JsonObject } from '../json.ts';
import { Id } from '../names.ts';
import { PageQuery } from './paging.ts';

export const Actor = z.object({
  kind: z.enum(['admin', 'key', 'approver', 'user']),
  id: z.string().optional().describe("The key's id, or the token's user."),
  name: z.string().optional().describe("The key's name."),
});
export type Actor = z.infer<typeof Actor>;

export const AuditEntry = z.object({
  id: z.string(),
  time: z.number(),
  actor: Actor,
  action: z.string().describe('A route, such as "PUT /agents/{name}", or "approve" or "deny".'),
  target: z.string().describe('The path of what was acted on, such as "agents/desk".'),
  outcome: z.enum(['done', 'unknown']).describe('"unknown" while it is under way, and if the server failed in it.'),
  details: JsonObject,
});
export type AuditEntry = z.infer<typeof AuditEntry>;

const Time = z.coerce.number<number>().min(0).max(1e11);

export const AuditQuery = PageQuery.extend({
  actor: Id.optional().describe('The id of a key or user, or "admin".'),
  action: Id.optional(),
  target: Id.optional().describe('A path, with all that is below it: "agents", or "agents/desk".'),
  from: Time.optional().describe('Unix seconds.'),
  to: Time.optional().describe('Unix seconds, not included.'),
});
export type AuditQuery = z.infer<typeof AuditQuery>;
