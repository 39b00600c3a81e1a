import { hasCode, Id, isDeeperThan, type JsonObject, KeelsonError } from '#core';
import type { EgressPools } from '#platform/egress';
import type { Logger } from '#platform/logger';
import { errors, jwtVerify } from 'jose';
import { LRUCache } from 'lru-cache';
import type { Tenants } from '../tenants/tenants.ts';
import { type Claim, expiredToken, invalidCredential, nameOfProvider } from './identity.ts';
import { ProviderKeys } from './provider-keys.ts';

/** With a symmetric one, a published key would be enough to sign. */
const ALGORITHMS = [
  ...['RS', 'PS', 'ES'].flatMap((kind) => [256, 384, 512].map((bits) => kind + bits)),
  'EdDSA',
  'Ed25519',
];
/** For a provider whose clock is ahead. Expiry is judged without it. */
const CLOCK_SKEW_SECONDS = 60;
const MAX_CLAIM_DEPTH = 16;
/** Of a token that does not say when it was issued. */
const ASSUMED_LIFE_SECONDS = 30 * 86_400;

/** Checks the tokens of tenants' own OIDC providers. Only the settings of the tenant that the client named are read. */
export class OidcTokens {
  private readonly providers = new LRUCache<string, { name: string; keys: ProviderKeys }>({ max: 1000 });

  constructor(
    private readonly tenants: Tenants,
    private readonly egress: EgressPools,
    private readonly logger: Logger,
  ) {}

  async verify(tenantId: string, jwt: string): Promise<Claim> {
    const tenant = await this.tenants.get(tenantId).catch((error: unknown) => {
      if (!hasCode(error, 'not_found')) throw error;
    });
    const oidc = tenant?.settings.oidc;
    if (!oidc) throw invalidCredential();
    const name = nameOfProvider(oidc);
    if (this.providers.get(tenantId)?.name !== name)
      this.providers.set(tenantId, { name, keys: new ProviderKeys(oidc, this.logger.child({ tenant: tenantId })) });
    const { keys } = this.providers.get(tenantId)!;
    const { payload } = await jwtVerify(jwt, (header) => keys.find(header, this.egress.for(tenant)), {
      algorithms: ALGORITHMS,
      issuer: oidc.issuer,
      audience: oidc.audience,
      requiredClaims: ['exp'],
      clockTolerance: CLOCK_SKEW_SECONDS,
    }).catch((error: unknown) => Promise.reject(refusalOf(error)));
    if (isDeeperThan(payload, MAX_CLAIM_DEPTH)) throw invalidCredential();
    const claims = payload as JsonObject;
    const userId = userOf(claims, oidc.userClaim ?? 'sub');
    const issuedAt = payload.iat ?? payload.exp! - ASSUMED_LIFE_SECONDS;
    return { kind: 'user', tenant: tenantId, userId, claims, issuedAt, expiresAt: payload.exp, provider: name };
  }
}

function userOf(claims: JsonObject, claim: string): string {
  const value = claims[claim];
  const { data: userId } = Id.safeParse(Number.isSafeInteger(value) ? (value as number).toString() : value);
  if (userId === undefined) throw badClaim(claim);
  // At many providers anybody can sign up with somebody else's address.
  if (claim === 'email' && claims['email_verified'] !== true) throw badClaim('email_verified');
  return userId;
}

/** Claims are looked at only after the signature, so only the provider's own users learn which one is wrong. */
function refusalOf(error: unknown): KeelsonError {
  if (error instanceof KeelsonError) return error;
  if (error instanceof errors.JWTExpired) return expiredToken();
  return error instanceof errors.JWTClaimValidationFailed ? badClaim(error.claim) : invalidCredential();
}

function badClaim(claim: string): KeelsonError {
  return new KeelsonError('unauthorized', `The token's claim "${claim}" is missing, or does not fit settings.oidc.`);
}
