import { z } from 'zod';
import { Id, Name } from '../names.ts';

const YEAR_SECONDS = 31_536_000;

/** None implies another. */
export const SCOPES = ['manage', 'run', 'read'] as const;
export const Scope = z.enum(SCOPES);
export type Scope = z.infer<typeof Scope>;

const Lifetime = z
  .int()
  .min(1)
  .max(10 * YEAR_SECONDS);

export const NewKey = z
  .strictObject({
    name: Id.default('unnamed').describe('What it is for. The audit log shows it.'),
    scopes: z.array(Scope).min(1).max(SCOPES.length).optional().describe('Default: those of the key that asks.'),
    ttlSeconds: Lifetime.optional().describe('Default: it expires with the key that asks, if that expires.'),
  })
  .meta({ example: { name: 'backend', scopes: ['run'] } });
export type NewKey = z.infer<typeof NewKey>;

export const KeyRotation = z.strictObject({
  graceSeconds: z
    .int()
    .min(0)
    .max(2_592_000)
    .default(86_400)
    .describe('How long the old key, and the tokens that it issued, go on working.'),
  ttlSeconds: Lifetime.optional().describe('Default: the new key expires when the old one would have.'),
});
export type KeyRotation = z.infer<typeof KeyRotation>;

export const ApiKey = z.object({
  id: z.string(),
  name: z.string(),
  scopes: z.array(Scope),
  createdAt: z.number(),
  createdBy: z.string().optional().describe('The id of the key that made it, if a key did, or "sign-in".'),
  expiresAt: z.number().optional(),
  replacedBy: z.string().optional().describe('The id of its successor, once it has been rotated.'),
});
export type ApiKey = z.infer<typeof ApiKey>;

export const IssuedKey = ApiKey.extend({ apiKey: z.string().describe('Shown only this once.') });
export type IssuedKey = z.infer<typeof IssuedKey>;

export const Me = z.object({
  kind: z.enum(['admin', 'key', 'user', 'approver']),
  tenant: Name.optional(),
  userId: z.string().optional(),
  keyId: z.string().optional(),
  scopes: z.array(Scope).optional(),
  expiresAt: z.number().optional(),
});
export type Me = z.infer<typeof Me>;

export const SignInRequest = z.strictObject({
  code: z.string().min(1).max(200).describe('From the link that the server printed when it started.'),
});
export type SignInRequest = z.infer<typeof SignInRequest>;

export const SignedIn = z.object({ apiKey: z.string(), expiresAt: z.number() });
export type SignedIn = z.infer<typeof SignedIn>;
