import { z } from 'zod';
import { Budget, RunBudget } from './budget.ts';

/** Browsers send an origin in lower case and with no slash at its end, and it is compared as text. */
export const Origin = z
  .string()
  .refine(
    (text) => text === '*' || (/^[a-z][a-z\d+.-]*:\/\/[^/?#*]+\/?$/i.test(text) && URL.canParse(text)),
    'Use "*" or an origin with no path, like https://app.example.com',
  )
  .overwrite((text) => text.toLowerCase().replace(/\/$/, ''));

const WebUrl = z.url({ protocol: /^https?$/, error: 'Use a URL that starts with https://' }).max(2000);

export const OidcSettings = z.strictObject({
  issuer: WebUrl.describe('Exactly as in the `iss` of its tokens.'),
  audience: z.string().min(1).max(500),
  jwksUrl: WebUrl.optional().describe("Without it, the issuer's discovery document is read."),
  userClaim: z.string().min(1).max(200).optional().describe('The claim that holds the user id, if not `sub`.'),
});
export type OidcSettings = z.infer<typeof OidcSettings>;

export const Retention = z.strictObject({
  sessionDays: z.int().min(1).max(36_500).optional().describe('A session that is idle for this long is deleted.'),
});

/** What a tenant decides for itself. */
export const TenantSettings = z.strictObject({
  corsOrigins: z.array(Origin).max(100).default([]).describe('The origins whose pages may call the API. "*" is all.'),
  oidc: OidcSettings.optional().describe("The provider whose tokens stand for the tenant's end users."),
  retention: Retention.default({}),
  userBudget: Budget.default({}).describe('For each user.'),
  runBudget: RunBudget.default({}).describe('For each run.'),
});
export type TenantSettings = z.infer<typeof TenantSettings>;
