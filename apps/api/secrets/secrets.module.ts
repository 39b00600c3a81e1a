import { Body, Controller, Delete, Get, Module, Put, Query } from '@nestjs/common';
import type { Page } from '#core';
import { pageOf, PageQuery } from '#core/api/paging';
import { NewSecret, SavedSecret, SecretOwner, SecretSummary } from '#core/api/secrets';
import type { Principal } from '#runtime/access';
import { Secrets } from '#sdk/tenants/secrets';
import type { z } from 'zod';
import { NameParam } from '../http/parameters.ts';
import { API, Caller, Route } from '../http/route.ts';

const SecretsQuery = PageQuery.extend(SecretOwner.shape);

@Controller(`${API}/secrets`)
class SecretsController {
  constructor(private readonly secrets: Secrets) {}

  @Put(':name')
  @Route('key', 'Store a secret, encrypted; it is never returned', { returns: SavedSecret })
  put(
    @Caller() { tenant }: Principal,
    @NameParam() name: string,
    @Body({ schema: NewSecret }) secret: NewSecret,
  ): Promise<SavedSecret> {
    return this.secrets.put(tenant, name, secret);
  }

  @Get()
  @Route('key', 'List the names of secrets', { returns: pageOf(SecretSummary) })
  list(
    @Caller() { tenant }: Principal,
    @Query({ schema: SecretsQuery }) query: z.infer<typeof SecretsQuery>,
  ): Promise<Page<SecretSummary>> {
    return this.secrets.list(tenant, query);
  }

  @Delete(':name')
  @Route('key', 'Delete a secret')
  async delete(
    @Caller() { tenant }: Principal,
    @NameParam() name: string,
    @Query({ schema: SecretOwner }) owner: SecretOwner,
  ): Promise<object> {
    await this.secrets.delete(tenant, name, owner);
    return {};
  }
}

@Module({ controllers: [SecretsController] })
export class SecretsModule {}
