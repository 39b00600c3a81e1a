import { Body, Controller, Delete, Get, Module, Put, Query } from '@nestjs/common';
import { type Page, ProviderDefinition } from '#core';
import { pageOf, PageQuery } from '#core/api/paging';
import { NamedProvider } from '#core/api/providers';
import type { Principal } from '#runtime/access';
import { Providers } from '#sdk/tenants/providers';
import { NameParam } from '../http/parameters.ts';
import { API, Caller, Route } from '../http/route.ts';

@Controller(`${API}/providers`)
class ProvidersController {
  constructor(private readonly providers: Providers) {}

  @Put(':name')
  @Route('key', 'Add a model provider; its credentials are encrypted and never returned', { returns: NamedProvider })
  put(
    @Caller() { tenant }: Principal,
    @NameParam() name: string,
    @Body({ schema: ProviderDefinition }) definition: ProviderDefinition,
  ): Promise<NamedProvider> {
    return this.providers.put(tenant, name, definition);
  }

  @Get()
  @Route('key', "List the tenant's own model providers", { returns: pageOf(NamedProvider) })
  list(@Caller() { tenant }: Principal, @Query({ schema: PageQuery }) page: PageQuery): Promise<Page<NamedProvider>> {
    return this.providers.list(tenant, page);
  }

  @Get(':name')
  @Route('key', 'Read a model provider', { returns: NamedProvider })
  get(@Caller() { tenant }: Principal, @NameParam() name: string): Promise<NamedProvider> {
    return this.providers.get(tenant, name);
  }

  @Delete(':name')
  @Route('key', 'Delete a model provider')
  async delete(@Caller() { tenant }: Principal, @NameParam() name: string): Promise<object> {
    await this.providers.delete(tenant, name);
    return {};
  }
}

@Module({ controllers: [ProvidersController] })
export class ProvidersModule {}
