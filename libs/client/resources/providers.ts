import type { z } from 'zod';
import type { ProviderDefinition } from '#core';
import type { PageQuery } from '#core/api/paging';
import type { NamedProvider } from '#core/api/providers';
import { type Connection, type Listing, path, type RequestOptions } from '../connection.ts';

/** The tenant's own model providers. Their credentials are never returned. */
export class Providers {
  constructor(private readonly connection: Connection) {}

  put(name: string, definition: z.input<typeof ProviderDefinition>, options?: RequestOptions): Promise<NamedProvider> {
    return this.connection.put(path`/providers/${name}`, definition, options);
  }

  list(query?: z.input<typeof PageQuery>, options?: RequestOptions): Listing<NamedProvider> {
    return this.connection.list('/providers', query, options);
  }

  get(name: string, options?: RequestOptions): Promise<NamedProvider> {
    return this.connection.get(path`/providers/${name}`, options);
  }

  delete(name: string, options?: RequestOptions): Promise<void> {
    return this.connection.delete(path`/providers/${name}`, options);
  }
}
