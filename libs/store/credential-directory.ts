import type { OidcSettings } from '#core';
import type { ApiKey } from '#core/api/keys';
import type { Database } from './database.ts';
import { KEY_JSON } from './keys.ts';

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
}

/** The look-ups that come before a request has a tenant, or that serve many tenants' requests at once. */
export class CredentialDirectory {
  constructor(private readonly db: Database) {}

  async findKey(hash: string): Promise<Required<Basis> | undefined> {
    const text = 'SELECT tenant, id AS "keyId" FROM api_keys WHERE hash = $1';
    return (await this.db.query<Required<Basis>>({ name: 'find_key', text }, [hash]))[0];
  }

  /** In the order of `bases`. */
  standings(bases: readonly Basis[]): Promise<Standing[]> {
    const text = `
      SELECT suspended, settings::jsonb -> 'oidc' AS oidc,
        (SELECT ${KEY_JSON} FROM api_keys WHERE tenant = asked.tenant AND id = asked.key_id) AS key
      FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS asked (tenant, key_id, n)
      LEFT JOIN tenants ON tenants.id = asked.tenant ORDER BY n`;
    return this.db.query(text, [bases.map(({ tenant }) => tenant), bases.map(({ keyId }) => keyId)]);
  }

  async anyTenantLists(origin: string): Promise<boolean> {
    const text = `SELECT FROM tenants WHERE settings::jsonb -> 'corsOrigins' ?| ARRAY[$1, '*']`;
    return (
      (await this.db.query(`WITH listing AS MATERIALIZED (${text}) SELECT FROM listing LIMIT 1`, [origin])).length > 0
    );
  }
}
