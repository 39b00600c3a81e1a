import { KeelsonError, type OidcSettings, unixTime } from '#core';
import type { Scope } from '#core/api/keys';
import type { Principal } from '#runtime/access';
import { assertActive } from '#runtime/limits/suspension';
import type { Basis, Standing, User } from '#store/identity/credential-directory';
import { hash } from 'node:crypto';

/** What a credential says by itself. A token has the id of the key that issued it, or else the provider that did. */
export type Claim = Principal & { issuedAt?: number; expiresAt?: number; issuer?: string; provider?: string };

/** A claim that is in force. A key has `scopes`; `expiresAt` is in unix seconds. */
export type TenantIdentity = Claim & { scopes?: Scope[] };

export type Identity = TenantIdentity | { kind: 'admin' };

export function basisOf(claim: Claim): Basis {
  return { tenant: claim.tenant, keyId: claim.kind === 'key' ? claim.keyId : claim.issuer };
}

export function nameOfBasis({ tenant, keyId = '' }: Basis): string {
  return `${tenant}/${keyId}`;
}

export function nameOfProvider({ issuer, audience, jwksUrl, userClaim }: OidcSettings): string {
  return hash('sha256', JSON.stringify([issuer, audience, jwksUrl, userClaim]), 'base64url');
}

/** The user of a token that is old enough for them to have been erased since. Most need no look-up of their own. */
export function perhapsErased(claim: Claim, { lastErasure }: Pick<Standing, 'lastErasure'>): User | undefined {
  return claim.kind !== 'key' && predates(claim, lastErasure) ? claim : undefined;
}

function predates({ issuedAt = 0 }: Claim, time: number | null): boolean {
  return time !== null && issuedAt <= time;
}

/** The one rule for a new request and for one that is open. A token ends with its key, or a thief would keep it. */
export function inForce(claim: Claim, { suspended, key, oidc }: Standing, erasedAt: number | null): TenantIdentity {
  const isKey = claim.kind === 'key';
  const subject = isKey ? 'The key' : 'The key that issued this token';
  const now = unixTime();
  if (claim.provider === undefined && !key) throw unauthorized(`${subject} was revoked.`);
  if (key?.expiresAt !== undefined && key.expiresAt <= now) throw unauthorized(`${subject} has expired.`);
  if (claim.provider !== undefined && claim.provider !== (oidc && nameOfProvider(oidc)))
    throw unauthorized("The tenant's OIDC settings have changed.");
  if (predates(claim, erasedAt)) throw unauthorized('The token is from before its user was erased.');
  const expiresAt = Math.min(claim.expiresAt ?? Infinity, key?.expiresAt ?? Infinity);
  if (expiresAt <= now) throw expiredToken();
  assertActive({ id: claim.tenant, suspended: suspended === true });
  return { ...claim, scopes: isKey ? key?.scopes : undefined, expiresAt: expiresAt < Infinity ? expiresAt : undefined };
}

export function missingCredential(): KeelsonError {
  return new KeelsonError('unauthorized', 'Send a key or token in the header "Authorization: Bearer …".');
}

export function invalidCredential(): KeelsonError {
  return new KeelsonError('unauthorized', 'The key or token is not valid.');
}

export function expiredToken(): KeelsonError {
  return unauthorized('The token has expired.');
}

function unauthorized(cause: string): KeelsonError {
  return new KeelsonError('unauthorized', `${cause} Get a new one.`);
}
