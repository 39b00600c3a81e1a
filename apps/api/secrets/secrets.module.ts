import { Body, Controller, Delete, Get, Module, Put, Query } from '@nestjs/common';
import { notFound, type Page, type SecretRef } from '#core';
import { NewSecret, SavedSecret, SecretOwner, SecretSummary } from '#core/api/secrets';
import type { Principal } from '#runtime/access';
import { Catalog } from '#sdk/agents/catalog';
import { Store } from '#sdk/service-parts';
import type { z } from 'zod';
import { pageOf, PageQuery } from '#core/api/paging';
import { NameParam } from '../http/parameters.ts';
import { API, Caller, Route } from '../http/route.ts';

const SecretsQuery = PageQuery.extend(SecretOwner.shape);

@Controller(`${API}/secrets`)
class SecretsController {
  constructor(
    private readonly store: Store,
    private readonly catalog: Catalog,
  ) {}

  @Put(':name')
  @Route('key', 'Store a secret, encrypted; it is never returned', { returns: SavedSecret })
  async put(
    @Caller() { tenant }: Principal,
    @NameParam() name: string,
    @Body({ schema: NewSecret }) { value, userId }: NewSecret,
  ): Promise<SavedSecret> {
    await this.store.of(tenant).secrets.put(refTo(name, userId), userId ?? '', value);
    if (userId === undefined) this.catalog.forget(tenant);
    return { name };
  }

  @Get()
  @Route('key', 'List the names of secrets', { returns: pageOf(SecretSummary) })
  list(
    @Caller() { tenant }: Principal,
    @Query({ schema: SecretsQuery }) query: z.infer<typeof SecretsQuery>,
  ): Promise<Page<SecretSummary>> {
    return this.store.of(tenant).secrets.list(query.userId, query);
  }

  @Delete(':name')
  @Route('key', 'Delete a secret')
  async delete(
    @Caller() { tenant }: Principal,
    @NameParam() name: string,
    @Query({ schema: SecretOwner }) { userId }: SecretOwner,
  ): Promise<object> {
    if (!(await this.store.of(tenant).secrets.delete(refTo(name, userId), userId ?? '')))
      throw notFound('secret', name);
    if (userId === undefined) this.catalog.forget(tenant);
    return {};
  }
}

function refTo(secret: string, userId: string | undefined): SecretRef {
  return { secret, scope: userId === undefined ? undefined : 'user' };
}

@Module({ controllers: [SecretsController] })
export class SecretsModule {}
