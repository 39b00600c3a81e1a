import { KeelsonError, type OidcSettings } from '#core';
import type { Egress } from '#platform/egress';
import type { Logger } from '#platform/logger';
import { httpUrl, sendRequest } from '#tools/request';
import { createLocalJWKSet, type CryptoKey, errors, type JWSHeaderParameters } from 'jose';
import { z } from 'zod';

const FETCH_MS = 5000;
const MAX_BYTES = 256 * 1024;
const REFRESH_MS = 10 * 60_000;
/** How long keys are trusted while their provider is down. */
const MAX_AGE_MS = 60 * 60_000;
/** Anyone can send a token with an unknown key id, and must not make us flood the provider. */
const COOLDOWN_MS = 10_000;

const Discovery = z.object({ issuer: z.string(), jwks_uri: z.string() });
const KeySet = z.object({ keys: z.array(z.looseObject({ kty: z.string() })).max(100) });

/** The signing keys of one tenant's provider. Not jose's remote set, which repeats a failed fetch for every token. */
export class ProviderKeys {
  private keys: ReturnType<typeof createLocalJWKSet> | undefined;
  private fetchedAt = -Infinity;
  private quietUntil = 0;
  private fetching: Promise<void> | undefined;
  private failure = 'unreachable';

  constructor(
    private readonly settings: OidcSettings,
    private readonly logger: Logger,
  ) {}

  async find(header: JWSHeaderParameters, egress: Egress): Promise<CryptoKey> {
    const age = performance.now() - this.fetchedAt;
    if (age > MAX_AGE_MS) {
      await this.refresh(egress);
      return this.usable()(header);
    }
    if (age > REFRESH_MS) void this.refresh(egress);
    try {
      return await this.usable()(header);
    } catch (error) {
      if (!(error instanceof errors.JWKSNoMatchingKey)) throw error;
      await this.refresh(egress);
      return this.usable()(header);
    }
  }

  /** The caller is not yet known, so it is told the kind of failure and no address. */
  private usable(): ReturnType<typeof createLocalJWKSet> {
    if (this.keys && performance.now() - this.fetchedAt <= MAX_AGE_MS) return this.keys;
    throw new KeelsonError(
      'unavailable',
      `The keys of the tenant's OIDC provider could not be read (${this.failure}). Check settings.oidc, or try again.`,
    );
  }

  private async refresh(egress: Egress): Promise<void> {
    if (performance.now() >= this.quietUntil)
      this.fetching ??= this.fetch(egress).finally(() => (this.fetching = undefined));
    await this.fetching;
  }

  private async fetch(egress: Egress): Promise<void> {
    const isFirst = this.keys === undefined;
    const signal = AbortSignal.timeout(FETCH_MS);
    try {
      const url = this.settings.jwksUrl ?? (await discover(this.settings.issuer, egress, signal));
      this.keys = createLocalJWKSet(KeySet.parse(await readDocument(url, egress, signal)));
      this.fetchedAt = performance.now();
      if (isFirst) return;
    } catch (error) {
      this.failure = error instanceof KeelsonError ? error.code : signal.aborted ? 'timeout' : 'invalid_document';
      this.logger.warn({ code: this.failure }, "the keys of a tenant's OIDC provider could not be read");
    }
    this.quietUntil = performance.now() + COOLDOWN_MS;
  }
}

async function discover(issuer: string, egress: Egress, signal: AbortSignal): Promise<string> {
  const url = `${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`;
  const found = Discovery.parse(await readDocument(url, egress, signal));
  if (found.issuer !== issuer) throw new KeelsonError('issuer_mismatch', 'The document is of another issuer.');
  assertNoDowngrade(url, httpUrl(found.jwks_uri));
  return found.jwks_uri;
}

async function readDocument(url: string, egress: Egress, signal: AbortSignal): Promise<unknown> {
  const { status, body } = await sendRequest(egress, {
    method: 'GET',
    url,
    headers: { accept: 'application/json, application/jwk-set+json' },
    signal,
    maxBytes: MAX_BYTES,
    beforeRedirect: (next) => assertNoDowngrade(url, next),
  });
  if (status !== 200) throw new KeelsonError(`http_${status}`, `The provider answered ${status}.`);
  return JSON.parse(new TextDecoder().decode(body));
}

function assertNoDowngrade(from: string, to: URL): void {
  if (httpUrl(from).protocol === 'https:' && to.protocol !== 'https:')
    throw new KeelsonError('insecure_url', 'An https:// provider points to an http:// URL.');
}
