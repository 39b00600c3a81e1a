import type { z } from 'zod';
import type { ApiKey, IssuedKey, KeyRotation, NewKey } from '#core/api/keys';
import type { PageQuery } from '#core/api/paging';
import { type Connection, type Listing, path, type RequestOptions } from '../connection.ts';

/** These take a key with the scope `manage`. */
export class Keys {
  constructor(
    private readonly connection: Connection,
    private readonly base = '/keys',
  ) {}

  /** A tenant's keys, for the admin key. */
  of(tenant: string): Keys {
    return new Keys(this.connection, path`/tenants/${tenant}/keys`);
  }

  create(key: z.input<typeof NewKey> = {}, options?: RequestOptions): Promise<IssuedKey> {
    return this.connection.post(this.base, key, options);
  }

  list(query?: z.input<typeof PageQuery>, options?: RequestOptions): Listing<ApiKey> {
    return this.connection.list(this.base, query, options);
  }

  rotate(id: string, rotation: z.input<typeof KeyRotation> = {}, options?: RequestOptions): Promise<IssuedKey> {
    return this.connection.post(this.base + path`/${id}/rotate`, rotation, options);
  }

  /** Revokes it, and the tokens that it issued. */
  delete(id: string, options?: RequestOptions): Promise<void> {
    return this.connection.delete(this.base + path`/${id}`, options);
  }
}
