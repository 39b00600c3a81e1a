import { notFound, type Page, type SecretRef } from '#core';
import type { NewSecret, SavedSecret, SecretOwner, SecretSummary } from '#core/api/secrets';
import type { PageRequest } from '#store/paging';
import type { Store } from '#store/store';
import type { Catalog } from '../agents/catalog.ts';

/** A tenant's secrets, and its users'. Compiled agents hold only the tenant's, so only those make them stale. */
export class Secrets {
  constructor(
    private readonly store: Store,
    private readonly catalog: Catalog,
  ) {}

  async put(tenant: string, name: string, { value, userId }: NewSecret): Promise<SavedSecret> {
    await this.store.of(tenant).secrets.put(refTo(name, userId), userId ?? '', value);
    if (userId === undefined) this.catalog.forget(tenant);
    return { name };
  }

  list(tenant: string, query: SecretOwner & PageRequest): Promise<Page<SecretSummary>> {
    return this.store.of(tenant).secrets.list(query.userId, query);
  }

  async delete(tenant: string, name: string, { userId }: SecretOwner): Promise<void> {
    const existed = await this.store.of(tenant).secrets.delete(refTo(name, userId), userId ?? '');
    if (!existed) throw notFound('secret', name);
    if (userId === undefined) this.catalog.forget(tenant);
  }
}

function refTo(secret: string, userId: string | undefined): SecretRef {
  return { secret, scope: userId === undefined ? undefined : 'user' };
}
