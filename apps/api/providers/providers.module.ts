import { Body, Controller, Delete, Get, Module, Put, Query } from '@nestjs/common';
import { notFound, type Page, ProviderDefinition } from '#core';
import { pageOf, PageQuery } from '#core/api/paging';
import { NamedProvider } from '#core/api/providers';
import type { Principal } from '#runtime/access';
import { Catalog } from '#sdk/agents/catalog';
import { Store } from '#sdk/service-parts';
import { sealProvider } from '#sdk/models/tenant-providers';
import { NameParam } from '../http/parameters.ts';
import { API, Caller, Route } from '../http/route.ts';

@Controller(`${API}/providers`)
class ProvidersController {
  constructor(
    private readonly store: Store,
    private readonly catalog: Catalog,
  ) {}

  @Put(':name')
  @Route('key', 'Add a model provider; its credentials are encrypted and never returned', { returns: NamedProvider })
  async put(
    @Caller() { tenant }: Principal,
    @NameParam() name: string,
    @Body({ schema: ProviderDefinition }) definition: ProviderDefinition,
  ): Promise<NamedProvider> {
    const { providers, secrets } = this.store.of(tenant);
    const sealed = await sealProvider(name, definition, secrets);
    await providers.save(name, sealed);
    this.catalog.forget(tenant);
    return { name, ...sealed };
  }

  @Get()
  @Route('key', "List the tenant's own model providers", { returns: pageOf(NamedProvider) })
  list(@Caller() { tenant }: Principal, @Query({ schema: PageQuery }) page: PageQuery): Promise<Page<NamedProvider>> {
    return this.store.of(tenant).providers.list(page);
  }

  @Get(':name')
  @Route('key', 'Read a model provider', { returns: NamedProvider })
  async get(@Caller() { tenant }: Principal, @NameParam() name: string): Promise<NamedProvider> {
    const definition = await this.store.of(tenant).providers.find(name);
    if (!definition) throw notFound('provider', name);
    return { name, ...definition };
  }

  @Delete(':name')
  @Route('key', 'Delete a model provider')
  async delete(@Caller() { tenant }: Principal, @NameParam() name: string): Promise<object> {
    if (!(await this.store.of(tenant).providers.delete(name))) throw notFound('provider', name);
    this.catalog.forget(tenant);
    return {};
  }
}

@Module({ controllers: [ProvidersController] })
export class ProvidersModule {}
