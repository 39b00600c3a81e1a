import { z } from 'zod';
import { JsonObject } from '../json.ts';
import { Id } from '../names.ts';

export const NewToken = z
  .strictObject({
    userId: Id,
    claims: JsonObject.optional().describe('Tools can pass these on, as {{auth.claims.x}}.'),
    role: z.enum(['user', 'approver']).optional().describe("An approver may also answer the tenant's staff approvals."),
    ttlSeconds: z.int().min(1).max(2_592_000).default(3600).describe('A token never outlives the key that issued it.'),
  })
  .meta({ example: { userId: 'ann' } });
export type NewToken = z.infer<typeof NewToken>;

export const IssuedToken = z.object({ token: z.string(), expiresAt: z.number() });
export type IssuedToken = z.infer<typeof IssuedToken>;
