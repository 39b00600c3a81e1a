import type { OidcSettings } from '#core';
import type { ApiKey } from '#core/api/keys';
import type { Database } from '../database.ts';
import { KEY_JSON } from './api-keys.ts';
import { sharedLookup } from './shared-lookup.ts';

/** What a credential rests on. Without a key, it rests on its tenant's OIDC provider. */
export interface Basis {
  tenant: string;
  keyId?: string;
}

/** What has become of a basis. All is null if its tenant is gone. */
export interface Standing {
  suspended: boolean | null;
  key: ApiKey | null;
  oidc: OidcSettings | null;
  /** When the tenant last erased a user, in unix seconds. Only an older token can be of one. */
  lastErasure: number | null;
}

export interface User {
  tenant: string;
  userId: string;
}

const ASKED = 'unnest($1::text[]) WITH ORDINALITY AS asked (text, n)';

const FIND_KEYS = `
  SELECT (SELECT json_build_object('tenant', tenant, 'keyId', id) FROM api_keys WHERE hash = asked.text) AS found
  FROM ${ASKED} ORDER BY n`;

const FIND_CODES = `SELECT EXISTS (SELECT FROM sign_in_codes WHERE hash = asked.text) AS found FROM ${ASKED} ORDER BY n`;

/** Without the fence, the planner expects an early match, and reads every tenant's settings in place of the index. */
const FIND_ORIGINS = `
  SELECT EXISTS (
    WITH listing AS MATERIALIZED (SELECT FROM tenants WHERE settings::jsonb -> 'corsOrigins' ?| ARRAY[asked.text, '*'])
    SELECT FROM listing) AS found
  FROM ${ASKED} ORDER BY n`;

/** The look-ups that come before a request has a tenant, or that serve many tenants' requests at once. */
export class CredentialDirectory {
  /** By the key's hash. */
  readonly findKey = this.lookup<Required<Basis> | null>(FIND_KEYS);
  /** By the code's hash. */
  readonly hasSignInCode = this.lookup<boolean>(FIND_CODES);
  readonly anyTenantLists = this.lookup<boolean>(FIND_ORIGINS);

  constructor(private readonly db: Database) {}

  /** In the order of `bases`. */
  standings(bases: readonly Basis[]): Promise<Standing[]> {
    const text = `
      SELECT suspended, settings::jsonb -> 'oidc' AS oidc,
        (SELECT ${KEY_JSON} FROM api_keys WHERE tenant = asked.tenant AND id = asked.key_id) AS key,
        (SELECT max(erased_at) FROM erased_users WHERE tenant = asked.tenant) AS "lastErasure"
      FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS asked (tenant, key_id, n)
      LEFT JOIN tenants ON tenants.id = asked.tenant ORDER BY n`;
    return this.db.query(text, [bases.map(({ tenant }) => tenant), bases.map(({ keyId }) => keyId)]);
  }

  /** When each was last erased, if ever, in the order of `users`. */
  async erasures(users: readonly User[]): Promise<(number | null)[]> {
    const text = `
      SELECT (SELECT erased_at FROM erased_users WHERE tenant = asked.tenant AND digest = ${digestOf('asked.user_id')}) AS time
      FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS asked (tenant, user_id, n) ORDER BY n`;
    const values = [users.map(({ tenant }) => tenant), users.map(({ userId }) => userId)];
    return (await this.db.query<{ time: number | null }>(text, values)).map(({ time }) => time);
  }

  private lookup<Value>(text: string): (key: string) => Promise<Value> {
    return sharedLookup(async (keys) => (await this.db.query<{ found: Value }>(text, [keys])).map((row) => row.found));
  }
}

/** SQL for what stands for an erased user, whose id is not kept. */
export function digestOf(userId: string): string {
  return `sha256(convert_to(${userId}, 'UTF8'))`;
}
