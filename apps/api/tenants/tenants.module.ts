import { Body, Controller, Delete, Get, Module, Patch, Post, Query } from '@nestjs/common';
import type { Page } from '#core';
import { CreatedTenant, NewTenant, TenantChanges, TenantRecord } from '#core/api/tenants';
import { Catalog } from '#sdk/catalog';
import { Runtime } from '#sdk/service-parts';
import { Tenants } from '#sdk/tenants';
import { z } from 'zod';
import { IdParam, NameParam, NoFields, PageQuery } from '../http/parameters.ts';
import { API, Route } from '../http/route.ts';
import { pageOf } from '../reference/shapes.ts';
import { SettingsController } from './settings.controller.ts';

const NewKey = z.object({ id: z.string(), apiKey: z.string().describe('Shown only this once.') });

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

  @Post(':id/keys')
  @Route('admin', 'Add an API key', { returns: NewKey })
  addKey(@NameParam('id') id: string, @Body({ schema: NoFields }) _body: unknown): Promise<z.infer<typeof NewKey>> {
    return this.tenants.addKey(id);
  }

  @Get(':id/keys')
  @Route('admin', "List a tenant's API keys", { returns: pageOf(z.object({ id: z.string(), createdAt: z.number() })) })
  listKeys(@NameParam('id') id: string): Promise<Page<{ id: string }>> {
    return this.tenants.listKeys(id);
  }

  @Delete(':id/keys/:keyId')
  @Route('admin', 'Revoke an API key, within a second')
  async deleteKey(@NameParam('id') id: string, @IdParam('keyId') keyId: string): Promise<object> {
    await this.tenants.deleteKey(id, keyId);
    return {};
  }
}

@Module({ controllers: [TenantsController, SettingsController] })
export class TenantsModule {}
