import type { z } from 'zod';
import type { PageQuery } from '#core/api/paging';
import type { NewSecret, SavedSecret, SecretOwner, SecretSummary } from '#core/api/secrets';
import { type Connection, type Listing, path, type RequestOptions } from '../connection.ts';

/** A value can be stored and replaced, and never read. */
export class Secrets {
  constructor(private readonly connection: Connection) {}

  save(name: string, secret: NewSecret, options?: RequestOptions): Promise<SavedSecret> {
    return this.connection.put(path`/secrets/${name}`, secret, options);
  }

  list(query?: z.input<typeof PageQuery> & SecretOwner, options?: RequestOptions): Listing<SecretSummary> {
    return this.connection.list('/secrets', query, options);
  }

  delete(name: string, owner?: SecretOwner, options?: RequestOptions): Promise<void> {
    return this.connection.delete(path`/secrets/${name}`, { ...options, query: owner });
  }
}
