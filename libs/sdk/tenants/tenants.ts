import { KeelsonError, notFound, type Page } from '#core';
import type { CreatedTenant, NewTenant, SettingsChanges, TenantChanges, TenantRecord } from '#core/api/tenants';
import { assertEgressRules } from '#platform/egress';
import type { PageRequest } from '#store/paging';
import type { SystemStore } from '#store/system-store';
import { FreshCache } from '../fresh-cache.ts';
import { newKey } from '../identity/key-material.ts';

export const DEFAULT_TENANT = 'default';

/** The operator's side: tenants and their grants. */
export class Tenants {
  private readonly cache = new FreshCache<TenantRecord>(10_000);

  /** `defaultEgress` is what the configuration grants to the tenant `default`. */
  constructor(
    private readonly system: SystemStore,
    private readonly defaultEgress: readonly string[],
  ) {
    assertEgressRules(defaultEgress);
  }

  /** With the grants that are in force. */
  get(id: string): Promise<TenantRecord> {
    return this.cache.get(`${id}/`, async () => {
      const tenant = await this.stored(id);
      if (id === DEFAULT_TENANT) tenant.grants.egress.push(...this.defaultEgress);
      return tenant;
    });
  }

  list(page: PageRequest): Promise<Page<TenantRecord>> {
    return this.system.tenants.list(page);
  }

  async create(tenant: NewTenant): Promise<CreatedTenant> {
    assertEgressRules(tenant.grants.egress);
    const { apiKey, stored } = newKey();
    if (!(await this.system.tenants.create(tenant, stored))) {
      throw new KeelsonError('tenant_exists', `There is already a tenant "${tenant.id}".`);
    }
    this.cache.forget(`${tenant.id}/`);
    return { id: tenant.id, apiKey };
  }

  /** This process sees the change at once; the others within a second. */
  async change(id: string, changes: TenantChanges & { settings?: SettingsChanges }): Promise<TenantRecord> {
    assertEgressRules(changes.grants?.egress ?? []);
    await this.system.tenants.change(id, changes);
    this.cache.forget(`${id}/`);
    return this.get(id);
  }

  private async stored(id: string): Promise<TenantRecord> {
    const tenant = await this.system.tenants.find(id);
    if (!tenant) throw notFound('tenant', id);
    return tenant;
  }
}
