import { Body, Controller, Delete, Get, Post, Query } from '@nestjs/common';
import type { Page } from '#core';
import { ApiKey, IssuedKey, KeyRotation, NewKey } from '#core/api/keys';
import { pageOf, PageQuery } from '#core/api/paging';
import type { KeyHolder } from '#sdk/identity/credentials';
import { Keys } from '#sdk/identity/keys';
import { IdParam, NameParam } from '../http/parameters.ts';
import { API, Caller, Route } from '../http/route.ts';

@Controller(`${API}/keys`)
export class KeysController {
  constructor(private readonly keys: Keys) {}

  @Post()
  @Route('key', 'Make an API key that neither outranks nor outlives this one', { returns: IssuedKey })
  create(@Caller() caller: KeyHolder, @Body({ schema: NewKey }) key: NewKey): Promise<IssuedKey> {
    return this.keys.create(caller, key);
  }

  @Get()
  @Route('key', 'List the API keys that are in force, oldest first', { returns: pageOf(ApiKey), scopes: ['manage'] })
  list(@Caller() caller: KeyHolder, @Query({ schema: PageQuery }) page: PageQuery): Promise<Page<ApiKey>> {
    return this.keys.list(caller.tenant, page);
  }

  @Post(':keyId/rotate')
  @Route('key', 'Replace an API key; the old one works for a grace period', { returns: IssuedKey })
  rotate(
    @Caller() caller: KeyHolder,
    @IdParam('keyId') keyId: string,
    @Body({ schema: KeyRotation }) rotation: KeyRotation,
  ): Promise<IssuedKey> {
    return this.keys.rotate(caller, keyId, rotation);
  }

  @Delete(':keyId')
  @Route('key', 'Revoke an API key and its tokens, within a second')
  async revoke(@Caller() caller: KeyHolder, @IdParam('keyId') keyId: string): Promise<object> {
    await this.keys.revoke(caller, keyId);
    return {};
  }
}

@Controller(`${API}/tenants/:id/keys`)
export class TenantKeysController {
  constructor(private readonly keys: Keys) {}

  @Post()
  @Route('admin', 'Make an API key for a tenant', { returns: IssuedKey })
  create(@NameParam('id') tenant: string, @Body({ schema: NewKey }) key: NewKey): Promise<IssuedKey> {
    return this.keys.create({ tenant }, key);
  }

  @Get()
  @Route('admin', "List a tenant's API keys that are in force, oldest first", { returns: pageOf(ApiKey) })
  list(@NameParam('id') tenant: string, @Query({ schema: PageQuery }) page: PageQuery): Promise<Page<ApiKey>> {
    return this.keys.list(tenant, page);
  }

  @Post(':keyId/rotate')
  @Route('admin', "Replace a tenant's API key; the old one works for a grace period", { returns: IssuedKey })
  rotate(
    @NameParam('id') tenant: string,
    @IdParam('keyId') keyId: string,
    @Body({ schema: KeyRotation }) rotation: KeyRotation,
  ): Promise<IssuedKey> {
    return this.keys.rotate({ tenant }, keyId, rotation);
  }

  @Delete(':keyId')
  @Route('admin', "Revoke a tenant's API key and its tokens, within a second")
  async revoke(@NameParam('id') tenant: string, @IdParam('keyId') keyId: string): Promise<object> {
    await this.keys.revoke({ tenant }, keyId);
    return {};
  }
}
