import type { z } from 'zod';
import type { PageQuery } from '#core/api/paging';
import type { CreatedTenant, NewTenant, TenantChanges, TenantRecord } from '#core/api/tenants';
import type { UsageQuery, UsageReport } from '#core/api/usage';
import { type Connection, type Listing, path, type RequestOptions } from '../connection.ts';

/** These take the admin key. */
export class Tenants {
  constructor(private readonly connection: Connection) {}

  create(tenant: z.input<typeof NewTenant>, options?: RequestOptions): Promise<CreatedTenant> {
    return this.connection.post('/tenants', tenant, options);
  }

  list(query?: z.input<typeof PageQuery>, options?: RequestOptions): Listing<TenantRecord> {
    return this.connection.list('/tenants', query, options);
  }

  get(id: string, options?: RequestOptions): Promise<TenantRecord> {
    return this.connection.get(path`/tenants/${id}`, options);
  }

  update(id: string, changes: z.input<typeof TenantChanges>, options?: RequestOptions): Promise<TenantRecord> {
    return this.connection.patch(path`/tenants/${id}`, changes, options);
  }

  usage(id: string, query?: z.input<typeof UsageQuery>, options?: RequestOptions): Promise<UsageReport> {
    return this.connection.get(path`/tenants/${id}/usage`, { ...options, query });
  }
}
