import { Body, Controller, Get, Module, Patch, Post, Query } from '@nestjs/common';
import type { Page } from '#core';
import { CreatedTenant, NewTenant, TenantChanges, TenantRecord } from '#core/api/tenants';
import { Catalog } from '#sdk/agents/catalog';
import { Runtime } from '#sdk/service-parts';
import { Tenants } from '#sdk/tenants/tenants';
import { pageOf, PageQuery } from '#core/api/paging';
import { NameParam } from '../http/parameters.ts';
import { API, Route } from '../http/route.ts';
import { SettingsController } from './settings.controller.ts';

@Controller(`${API}/tenants`)
class TenantsController {
  constructor(
    private readonly tenants: Tenants,
    private readonly catalog: Catalog,
    private readonly runtime: Runtime,
  ) {}

  @Post()
  @Route('admin', 'Create a tenant and its first key', { returns: CreatedTenant })
  create(@Body({ schema: NewTenant }) tenant: NewTenant): Promise<CreatedTenant> {
    return this.tenants.create(tenant);
  }

  @Get()
  @Route('admin', 'List tenants', { returns: pageOf(TenantRecord) })
  list(@Query({ schema: PageQuery }) page: PageQuery): Promise<Page<TenantRecord>> {
    return this.tenants.list(page);
  }

  @Get(':id')
  @Route('admin', 'Read a tenant', { returns: TenantRecord })
  get(@NameParam('id') id: string): Promise<TenantRecord> {
    return this.tenants.get(id);
  }

  @Patch(':id')
  @Route('admin', "Change a tenant's grants, budget or limits, or suspend it", { returns: TenantRecord })
  async change(
    @NameParam('id') id: string,
    @Body({ schema: TenantChanges }) changes: TenantChanges,
  ): Promise<TenantRecord> {
    const tenant = await this.tenants.change(id, changes);
    this.catalog.forget(id);
    if (changes.suspended) await this.runtime.stopWorkOf(id);
    return tenant;
  }
}

@Module({ controllers: [TenantsController, SettingsController] })
export class TenantsModule {}
