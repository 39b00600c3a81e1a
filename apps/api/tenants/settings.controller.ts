import { Body, Controller, Get, Patch } from '@nestjs/common';
import { TenantSettings } from '#core';
import { SettingsChanges } from '#core/api/tenants';
import type { Principal } from '#runtime/access';
import type { KeyHolder } from '#sdk/identity/credentials';
import { Tenants } from '#sdk/tenants/tenants';
import { assertScope } from '../auth/permissions.ts';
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
  @Route('key', "Change the tenant's settings; setting oidc takes the scope run as well", { returns: TenantSettings })
  async change(
    @Caller() caller: KeyHolder,
    @Body({ schema: SettingsChanges }) settings: SettingsChanges,
  ): Promise<TenantSettings> {
    // Whoever chooses the provider can make a token for any user.
    if (settings.oidc) assertScope(caller, ['run']);
    return (await this.tenants.change(caller.tenant, { settings })).settings;
  }
}
