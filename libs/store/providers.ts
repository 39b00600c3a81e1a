import type { Page, ProviderDefinition, Providers } from '#core';
import type { Database } from './database.ts';
import { type PageRequest, toPage } from './paging.ts';

export type StoredProvider = { name: string } & ProviderDefinition;

/** Definitions hold references to secrets, never the values. */
export class ProviderStore implements Providers {
  constructor(
    private readonly db: Database,
    private readonly tenant: string,
  ) {}

  async find(name: string): Promise<ProviderDefinition | undefined> {
    const text = 'SELECT definition FROM providers WHERE tenant = $1 AND name = $2';
    const [row] = await this.db.query<{ definition: string }>({ name: 'find_provider', text }, [this.tenant, name]);
    return row ? parse(row.definition) : undefined;
  }

  async save(name: string, provider: ProviderDefinition): Promise<void> {
    const key = { tenant: this.tenant, name };
    const definition = JSON.stringify(provider);
    await this.db.prisma.provider.upsert({
      where: { tenant_name: key },
      create: { ...key, definition },
      update: { definition },
    });
  }

  async delete(name: string): Promise<boolean> {
    return (await this.db.prisma.provider.deleteMany({ where: { tenant: this.tenant, name } })).count > 0;
  }

  async list({ limit, cursor }: PageRequest): Promise<Page<StoredProvider>> {
    const rows = await this.db.prisma.provider.findMany({
      where: { tenant: this.tenant, name: { gt: cursor } },
      orderBy: { name: 'asc' },
      take: limit + 1,
    });
    return toPage(rows, limit, ({ name }) => name, toStoredProvider);
  }
}

function toStoredProvider({ name, definition }: { name: string; definition: string }): StoredProvider {
  return { name, ...parse(definition) };
}

function parse(definition: string): ProviderDefinition {
  return JSON.parse(definition) as ProviderDefinition;
}
