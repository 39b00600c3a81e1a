import type { z } from 'zod';
import type { TenantSettings } from '#core';
import type { SettingsChanges } from '#core/api/tenants';
import type { Connection, RequestOptions } from '../connection.ts';

export class Settings {
  constructor(private readonly connection: Connection) {}

  get(options?: RequestOptions): Promise<TenantSettings> {
    return this.connection.get('/settings', options);
  }

  update(changes: z.input<typeof SettingsChanges>, options?: RequestOptions): Promise<TenantSettings> {
    return this.connection.patch('/settings', changes, options);
  }
}
