import { Body, Controller, Get, Patch } from '@nestjs/common';
import { TenantSettings } from '#core';
import { SettingsChanges } from '#core/api/tenants';
import type { Principal } from '#runtime/access';
import { Tenants } from '#sdk/tenants';
import { API, Caller, Route } from '../http/route.ts';

@Controller(`${API}/settings`)
export class SettingsController {
  constructor(private readonly tenants: Tenants) {}

  @Get()
  @Route('key', "Read the tenant's settings", { returns: TenantSettings })
  async get(@Caller() caller: Principal): Promise<TenantSettings> {
    return (await this.tenants.get(caller.tenant)).settings;
  }

  @Patch()
  @Route('key', "Change the tenant's settings", { returns: TenantSettings })
  async change(
    @Caller() caller: Principal,
    @Body({ schema: SettingsChanges }) settings: SettingsChanges,
  ): Promise<TenantSettings> {
    return (await this.tenants.change(caller.tenant, { settings })).settings;
  }
}
