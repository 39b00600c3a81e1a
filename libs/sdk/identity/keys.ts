import { KeelsonError, notFound, type Page, unixTime } from '#core';
import { type ApiKey, type IssuedKey, type KeyRotation, type NewKey, SCOPES, type SignedIn } from '#core/api/keys';
import { AuditLog } from '#store/identity/audit';
import type { CredentialDirectory } from '#store/identity/credential-directory';
import type { Database } from '#store/database';
import { KeyStore, type KeyTerms } from '#store/identity/api-keys';
import type { PageRequest } from '#store/paging';
import type { Credentials } from './credentials.ts';
import { DEFAULT_TENANT, type Tenants } from '../tenants/tenants.ts';
import { invalidCredential } from './identity.ts';
import { hashOfKey, newKey, randomSecret } from './key-material.ts';

/** Who manages a tenant's keys: one of them, or with no `keyId` the admin. */
export interface Keeper {
  tenant: string;
  keyId?: string;
}

type Powers = Pick<ApiKey, 'scopes' | 'expiresAt'>;

const ALL_POWERS: Powers = { scopes: [...SCOPES] };
const MAX_KEYS = 1000;
const CONSOLE_KEY_SECONDS = 12 * 3600;
/** In place of a key's id. Whoever was shown the link runs the server, so the keys that they make may outlast the visit. */
const SIGN_IN = 'sign-in';
export const SIGN_IN_MINUTES = 15;

/** Makes, rotates and revokes API keys. No key can make or end one that outranks or outlives it. */
export class Keys {
  constructor(
    private readonly db: Database,
    private readonly directory: CredentialDirectory,
    private readonly tenants: Tenants,
    private readonly credentials: Credentials,
  ) {}

  async list(tenant: string, page: PageRequest): Promise<Page<ApiKey>> {
    await this.tenants.get(tenant);
    return new KeyStore(this.db, tenant).list(page);
  }

  create(keeper: Keeper, { name, scopes, ttlSeconds }: NewKey): Promise<IssuedKey> {
    return this.change(keeper, (store, own) => {
      const terms = {
        name,
        scopes: SCOPES.filter((scope) => (scopes ?? own.scopes).includes(scope)),
        expiresAt: expiryOf(ttlSeconds) ?? own.expiresAt,
      };
      assertWithin(own, terms, 'make');
      return issue(store, { ...terms, createdBy: keeper.keyId });
    });
  }

  async rotate(keeper: Keeper, id: string, { graceSeconds, ttlSeconds }: KeyRotation): Promise<IssuedKey> {
    const successor = await this.change(keeper, async (store, own) => {
      const old = await existing(store, id);
      if (old.replacedBy)
        throw new KeelsonError('key_rotated', `This key has been rotated. Its successor is "${old.replacedBy}".`);
      const terms = { name: old.name, scopes: old.scopes, expiresAt: expiryOf(ttlSeconds) ?? old.expiresAt };
      assertWithin(own, old, 'rotate');
      assertWithin(own, terms, 'make');
      const issued = await issue(store, { ...terms, createdBy: keeper.keyId });
      await store.retire(id, issued.id, Math.floor(unixTime()) + graceSeconds);
      return issued;
    });
    this.credentials.reconsider({ tenant: keeper.tenant, keyId: id });
    return successor;
  }

  /** A key that expires may revoke one that does not: whoever sees a leak must be able to stop it. */
  async revoke(keeper: Keeper, id: string): Promise<void> {
    await this.change(keeper, async (store, own) => {
      assertWithin({ scopes: own.scopes }, await existing(store, id), 'revoke');
      await store.delete(id);
    });
    this.credentials.reconsider({ tenant: keeper.tenant, keyId: id });
  }

  /** Whoever is shown the code can get a key of the tenant `default`, once. */
  async newSignInCode(): Promise<string> {
    const code = randomSecret();
    await new KeyStore(this.db, DEFAULT_TENANT).putCode(hashOfKey(code), SIGN_IN_MINUTES * 60);
    return code;
  }

  async signIn(code: string): Promise<SignedIn> {
    // Anyone may ask, and a transaction would keep a connection for each.
    if (!(await this.directory.hasSignInCode(hashOfKey(code)))) throw usedCode();
    return this.db.transaction(async (tx) => {
      const store = new KeyStore(tx, DEFAULT_TENANT);
      if (!(await store.takeCode(hashOfKey(code)))) throw usedCode();
      await store.deleteExpired();
      const expiresAt = Math.floor(unixTime()) + CONSOLE_KEY_SECONDS;
      const { id, apiKey } = await issue(store, { ...ALL_POWERS, name: 'console', expiresAt, createdBy: SIGN_IN });
      const act = { action: 'POST /sign-ins', target: `keys/${id}`, details: { expiresAt } };
      await new AuditLog(tx, DEFAULT_TENANT).add({ actor: { kind: 'key', id }, ...act });
      return { apiKey, expiresAt };
    });
  }

  /** The keeper's powers are read anew under the lock, so a key cannot use its last cached second to make another. */
  private change<Result>(
    { tenant, keyId }: Keeper,
    work: (store: KeyStore, own: Powers) => Promise<Result>,
  ): Promise<Result> {
    return this.db.transaction(async (tx) => {
      const store = new KeyStore(tx, tenant);
      if (!(await store.lock())) throw notFound('tenant', tenant);
      await store.deleteExpired();
      if (keyId === undefined) return work(store, ALL_POWERS);
      const own = await store.find(keyId);
      if (!own) throw invalidCredential();
      return work(store, own.createdBy === SIGN_IN ? ALL_POWERS : own);
    });
  }
}

function usedCode(): KeelsonError {
  return new KeelsonError(
    'unauthorized',
    'This sign-in link has been used or has expired. Restart the server for a new one, or sign in with an API key.',
  );
}

function expiryOf(ttlSeconds: number | undefined): number | undefined {
  return ttlSeconds === undefined ? undefined : Math.ceil(unixTime() + ttlSeconds);
}

async function existing(store: KeyStore, id: string): Promise<ApiKey> {
  const key = await store.find(id);
  if (!key) throw notFound('key', id);
  return key;
}

async function issue(store: KeyStore, terms: KeyTerms): Promise<IssuedKey> {
  if ((await store.count()) >= MAX_KEYS)
    throw new KeelsonError('limit_reached', `A tenant may have ${MAX_KEYS} keys. Revoke some, or use tokens.`);
  const { apiKey, stored } = newKey();
  return { ...(await store.add(stored.id, stored.hash, terms)), apiKey };
}

function assertWithin({ scopes, expiresAt = Infinity }: Powers, other: Powers, verb: string): void {
  const lacking = other.scopes.find((scope) => !scopes.includes(scope));
  if (lacking)
    throw new KeelsonError('forbidden', `This key lacks the scope "${lacking}", so it cannot ${verb} one that has it.`);
  if ((other.expiresAt ?? Infinity) > expiresAt) {
    const end = new Date(expiresAt * 1000).toISOString();
    throw new KeelsonError('forbidden', `This key expires at ${end}, so it cannot ${verb} one that lives longer.`);
  }
}
