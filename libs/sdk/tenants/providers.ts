import { notFound, type Page, type ProviderDefinition } from '#core';
import type { NamedProvider } from '#core/api/providers';
import { sealProvider } from '#models/tenant-provider';
import type { PageRequest } from '#store/paging';
import type { Store } from '#store/store';
import type { Catalog } from '../agents/catalog.ts';

/** The model providers that tenants bring. */
export class Providers {
  constructor(
    private readonly store: Store,
    private readonly catalog: Catalog,
  ) {}

  async put(tenant: string, name: string, definition: ProviderDefinition): Promise<NamedProvider> {
    const { providers, secrets } = this.store.of(tenant);
    const sealed = await sealProvider(name, definition, secrets);
    await providers.save(name, sealed);
    this.catalog.forget(tenant);
    return { name, ...sealed };
  }

  list(tenant: string, page: PageRequest): Promise<Page<NamedProvider>> {
    return this.store.of(tenant).providers.list(page);
  }

  async get(tenant: string, name: string): Promise<NamedProvider> {
    const definition = await this.store.of(tenant).providers.find(name);
    if (!definition) throw notFound('provider', name);
    return { name, ...definition };
  }

  async delete(tenant: string, name: string): Promise<void> {
    if (!(await this.store.of(tenant).providers.delete(name))) throw notFound('provider', name);
    this.catalog.forget(tenant);
  }
}
