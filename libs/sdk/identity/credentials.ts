import { type JsonObject, KeelsonError, unixTime } from '#core';
import type { IssuedToken, NewToken } from '#core/api/tokens';
import type { Cipher } from '#platform/cipher';
import type { Basis, CredentialDirectory, Standing, User } from '#store/identity/credential-directory';
import { timingSafeEqual } from 'node:crypto';
import { FreshCache } from '../fresh-cache.ts';
import {
  basisOf,
  type Claim,
  type Identity,
  inForce,
  invalidCredential,
  missingCredential,
  nameOfBasis,
  perhapsErased,
  type TenantIdentity,
} from './identity.ts';
import { API_KEY_PREFIX, hashOfKey } from './key-material.ts';
import type { OidcTokens } from './oidc-tokens.ts';
import type { Tenants } from '../tenants/tenants.ts';

export type KeyHolder = Extract<TenantIdentity, { kind: 'key' }>;

interface TokenPayload {
  iss: string;
  sub: string;
  iat: number;
  exp: number;
  tenant: string;
  role: 'user' | 'approver';
  claims: JsonObject;
}

/** A token travels in a header, and servers and proxies cap those at 8 to 16 kB. */
const MAX_TOKEN_CHARS = 6000;

/** The client names the tenant, so a tenant that copies another's issuer and audience gets none of its users. */
const OIDC_TOKEN = /^([\w-]{1,64})\.([\w-]+\.[\w-]+\.[\w-]+)$/;

const SIGNING = 'end-user-tokens';

/** Tells who a bearer is, and issues end users' tokens. */
export class Credentials {
  /** What a credential says never changes. Whether that still holds is in the other two. */
  private readonly claims = new FreshCache<Claim>(50_000, 60_000);
  private readonly standings = new FreshCache<Standing>(10_000);
  private readonly erasures = new FreshCache<number | null>(50_000);
  private readonly adminHash: Buffer;

  constructor(
    private readonly directory: CredentialDirectory,
    private readonly tenants: Tenants,
    private readonly loadOidc: () => Promise<OidcTokens>,
    adminKey: string,
    private readonly cipher: Cipher,
  ) {
    this.adminHash = Buffer.from(hashOfKey(adminKey));
  }

  async identify(bearer: string | undefined): Promise<Identity> {
    if (!bearer) throw missingCredential();
    const digest = hashOfKey(bearer);
    if (timingSafeEqual(Buffer.from(digest), this.adminHash)) return { kind: 'admin' };
    return this.confirm(await this.claims.get(digest, () => this.verify(bearer, digest)));
  }

  /** Throws unless what a credential once said still holds. */
  async confirm(claim: Claim): Promise<TenantIdentity> {
    const basis = basisOf(claim);
    const standing = await this.standings.get(nameOfBasis(basis), () => this.standingOf(basis));
    const user = perhapsErased(claim, standing);
    const erasedAt = user ? await this.erasureOf(user) : null;
    // The tenant may be gone together with the key. If not, its record is the fresher in the process that changed it.
    const tenant = standing.key || claim.provider ? await this.tenants.get(claim.tenant) : undefined;
    const oidc = tenant?.settings.oidc ?? null;
    return inForce(claim, { ...standing, suspended: tenant?.suspended ?? null, oidc }, erasedAt);
  }

  /** This process then sees a change to the key at once. The others do within a second. */
  reconsider(basis: Basis): void {
    void this.standings.put(nameOfBasis(basis), this.standingOf(basis));
  }

  async issueToken(
    { tenant, keyId, expiresAt: keyExpiresAt = Infinity }: KeyHolder,
    { userId, claims = {}, role = 'user', ttlSeconds }: NewToken,
  ): Promise<IssuedToken> {
    const { SignJWT } = await import('jose');
    const iat = unixTime();
    const expiresAt = Math.min(Math.ceil(iat + ttlSeconds), keyExpiresAt);
    const payload = { iss: keyId, sub: userId, iat, exp: expiresAt, tenant, role, claims } satisfies TokenPayload;
    const token = await new SignJWT(payload).setProtectedHeader({ alg: 'HS256' }).sign(this.cipher.deriveKey(SIGNING));
    if (token.length > MAX_TOKEN_CHARS) {
      throw new KeelsonError(
        'invalid_request',
        `claims: The token would be over ${MAX_TOKEN_CHARS} characters. Use fewer claims.`,
      );
    }
    return { token, expiresAt };
  }

  private async standingOf(basis: Basis): Promise<Standing> {
    return (await this.directory.standings([basis]))[0]!;
  }

  private erasureOf(user: User): Promise<number | null> {
    return this.erasures.get(`${user.tenant}/${user.userId}`, async () => (await this.directory.erasures([user]))[0]!);
  }

  private async verify(bearer: string, digest: string): Promise<Claim> {
    const [, named, jwt] = OIDC_TOKEN.exec(bearer) ?? [];
    if (named && jwt) return (await this.loadOidc()).verify(named, jwt);
    if (bearer.startsWith(API_KEY_PREFIX)) {
      const key = await this.directory.findKey(digest);
      if (!key) throw invalidCredential();
      return { kind: 'key', ...key };
    }
    const { compactVerify } = await import('jose');
    const { payload } = await Promise.any(
      this.cipher.deriveKeys(SIGNING).map((key) => compactVerify(bearer, key, { algorithms: ['HS256'] })),
    ).catch(() => Promise.reject(invalidCredential()));
    const { iss, sub, iat, exp, tenant, role, claims } = JSON.parse(Buffer.from(payload).toString()) as TokenPayload;
    return { kind: role, tenant, userId: sub, claims, issuedAt: iat, expiresAt: exp, issuer: iss };
  }
}
