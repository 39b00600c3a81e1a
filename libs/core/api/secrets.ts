import { z } from 'zod';
import { Id } from '../names.ts';
import type { SecretRef } from '../tenant.ts';

export const SecretOwner = z.strictObject({ userId: Id.optional().describe('For a secret with the scope "user".') });
export type SecretOwner = z.infer<typeof SecretOwner>;

export const NewSecret = SecretOwner.extend({ value: z.string().min(1).max(65_536) });
export type NewSecret = z.infer<typeof NewSecret>;

export const SavedSecret = z.object({ name: z.string() });
export type SavedSecret = z.infer<typeof SavedSecret>;

export const SecretSummary = SavedSecret.extend({ updatedAt: z.number().describe('Unix seconds.') });
export type SecretSummary = z.infer<typeof SecretSummary>;

export const LITERAL_PREFIX = 'inline-';

/** Whether the secret was a literal credential in a definition. */
export function isLifted({ secret }: SecretRef): boolean {
  return secret.startsWith(LITERAL_PREFIX);
}
