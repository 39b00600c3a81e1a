import type { Page } from '#core';
import type { ApiKey } from '#core/api/keys';
import type { Queryable } from '../database.ts';
import { type PageRequest, toPage } from '../paging.ts';

/** A row of `api_keys` as an `ApiKey`. */
export const KEY_JSON = `jsonb_strip_nulls(jsonb_build_object(
  'id', id, 'name', name, 'scopes', scopes, 'createdAt', extract(epoch FROM created_at), 'createdBy', created_by,
  'expiresAt', extract(epoch FROM expires_at), 'replacedBy', replaced_by)) AS key`;

export type KeyTerms = Pick<ApiKey, 'name' | 'scopes' | 'createdBy' | 'expiresAt'>;

/** One tenant's API keys and sign-in codes, of which only hashes are kept. */
export class KeyStore {
  constructor(
    private readonly db: Queryable,
    private readonly tenant: string,
  ) {}

  /** Holds off other changes to the keys until the transaction ends. Says whether there is such a tenant. */
  async lock(): Promise<boolean> {
    return (await this.query('SELECT FROM tenants WHERE id = $1 FOR NO KEY UPDATE')).length > 0;
  }

  async find(id: string): Promise<ApiKey | undefined> {
    return (await this.query(`SELECT ${KEY_JSON} FROM api_keys WHERE tenant = $1 AND id = $2`, id))[0]?.key;
  }

  async list({ limit, cursor = '' }: PageRequest): Promise<Page<ApiKey>> {
    const rows = await this.query(
      `SELECT ${KEY_JSON} FROM api_keys
       WHERE tenant = $1 AND id > $2 AND coalesce(expires_at > now(), true) ORDER BY id LIMIT $3`,
      cursor,
      limit + 1,
    );
    return toPage(
      rows,
      limit,
      ({ key }) => key.id,
      ({ key }) => key,
    );
  }

  async count(): Promise<number> {
    return (await this.query('SELECT FROM api_keys WHERE tenant = $1')).length;
  }

  async add(id: string, hash: string, { name, scopes, createdBy, expiresAt }: KeyTerms): Promise<ApiKey> {
    const text = `
      INSERT INTO api_keys (tenant, id, hash, name, scopes, created_by, expires_at)
      VALUES ($1, $2, $3, $4, $5, $6, to_timestamp($7)) RETURNING ${KEY_JSON}`;
    return (await this.query(text, id, hash, name, scopes, createdBy, expiresAt))[0]!.key;
  }

  /** A grace period never lengthens a key's life. */
  async retire(id: string, successor: string, at: number): Promise<void> {
    const text = `
      UPDATE api_keys SET replaced_by = $3, expires_at = least(expires_at, to_timestamp($4)) WHERE tenant = $1 AND id = $2`;
    await this.query(text, id, successor, at);
  }

  async delete(id: string): Promise<void> {
    await this.query('DELETE FROM api_keys WHERE tenant = $1 AND id = $2', id);
  }

  async deleteExpired(): Promise<void> {
    await this.query('DELETE FROM api_keys WHERE tenant = $1 AND expires_at <= now()');
  }

  /** In place of any earlier one. */
  async putCode(hash: string, ttlSeconds: number): Promise<void> {
    const text = `
      WITH earlier AS (DELETE FROM sign_in_codes WHERE tenant = $1)
      INSERT INTO sign_in_codes VALUES ($1, $2, now() + make_interval(secs => $3))`;
    await this.query(text, hash, ttlSeconds);
  }

  /** Of all who bring the same code, one succeeds. */
  async takeCode(hash: string): Promise<boolean> {
    const text = 'DELETE FROM sign_in_codes WHERE tenant = $1 AND hash = $2 AND expires_at > now() RETURNING hash';
    return (await this.query(text, hash)).length > 0;
  }

  private query(text: string, ...values: unknown[]): Promise<{ key: ApiKey }[]> {
    return this.db.query(text, [this.tenant, ...values]);
  }
}
