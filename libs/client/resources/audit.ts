import type { z } from 'zod';
import type { AuditEntry, AuditQuery } from '#core/api/audit';
import type { Connection, Listing, RequestOptions } from '../connection.ts';

export class Audit {
  constructor(private readonly connection: Connection) {}

  /** Newest first. With the admin key, it is the operator's own log. */
  list(query?: z.input<typeof AuditQuery>, options?: RequestOptions): Listing<AuditEntry> {
    return this.connection.list('/audit', query, options);
  }
}
