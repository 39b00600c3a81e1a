import type { z } from 'zod';
import type { UsageQuery, UsageReport } from '#core/api/usage';
import type { Connection, RequestOptions } from '../connection.ts';

export class Usage {
  constructor(private readonly connection: Connection) {}

  report(query?: z.input<typeof UsageQuery>, options?: RequestOptions): Promise<UsageReport> {
    return this.connection.get('/usage', { ...options, query });
  }
}
