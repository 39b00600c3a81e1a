import { type AgentDefinition, isGranted, type Page, type Pins, type Tenant } from '#core';
import type { AgentVersion } from '#core/api/agents';
import type { PageRequest } from '#store/paging';
import type { Store } from '#store/store';
import { pinKey } from '../compiler/origin.ts';
import { OPERATOR } from './shared-scope.ts';
import type { Tenants } from '../tenants/tenants.ts';

export type OfferedAgent = AgentVersion & { isShared?: boolean };

export function isOperators({ isShared, version }: OfferedAgent): boolean {
  return isShared === true || version === 0;
}

/** What names mean to a tenant. Its own agent hides a shared one, and that hides an extension's. */
export class AgentDirectory {
  constructor(
    private readonly store: Store,
    private readonly tenants: Tenants,
    private readonly extensions: ReadonlyMap<string, AgentDefinition>,
  ) {}

  async find(id: string, name: string): Promise<OfferedAgent | undefined> {
    return this.load(await this.tenants.get(id), name);
  }

  /** The current version, or else the one in `pins`. */
  async load({ id, grants }: Tenant, name: string, pins?: Pins): Promise<OfferedAgent | undefined> {
    const own = await this.stored(id, name, name, pins);
    if (own || !isGranted(grants.agents, name)) return own;
    const wasExtensions = pins !== undefined && pins[name] === 0;
    return (wasExtensions ? undefined : await this.shared(name, pins)) ?? this.fromExtension(name);
  }

  /** Whoever it is granted to. */
  async shared(name: string, pins?: Pins): Promise<OfferedAgent | undefined> {
    const agent = await this.stored(OPERATOR, name, pinKey(name, { isShared: true }), pins);
    return agent && { ...agent, isShared: true };
  }

  fromExtension(name: string): OfferedAgent | undefined {
    const definition = this.extensions.get(name);
    return definition && { name, definition, version: 0, createdAt: 0 };
  }

  /** In order of name. */
  async list(id: string, page: PageRequest): Promise<Page<OfferedAgent>> {
    const granted = (await this.tenants.get(id)).grants.agents;
    const [own, shared] = await Promise.all([
      this.store.of(id).agents.list(page),
      this.store.of(OPERATOR).agents.list(page, granted.includes('*') ? undefined : granted),
    ]);
    const fromExtensions = [...this.extensions.keys()]
      .filter((name) => name > (page.cursor ?? '') && isGranted(granted, name))
      .map((name) => this.fromExtension(name)!);
    const all = [...fromExtensions, ...shared.items.map((agent) => ({ ...agent, isShared: true })), ...own.items];
    // Past the end of either page, some names are missing.
    const [end] = [own.nextCursor, shared.nextCursor].filter((cursor) => cursor !== null).toSorted();
    const merged = [...new Map(all.map((agent) => [agent.name, agent])).values()]
      .filter(({ name }) => end === undefined || name <= end)
      .toSorted((a, b) => (a.name < b.name ? -1 : 1));
    const items = merged.slice(0, page.limit);
    return { items, nextCursor: merged.length > items.length ? items.at(-1)!.name : (end ?? null) };
  }

  private async stored(owner: string, name: string, key: string, pins?: Pins): Promise<AgentVersion | undefined> {
    const version = pins && (Object.hasOwn(pins, key) ? pins[key] : 0);
    return version === 0 ? undefined : await this.store.of(owner).agents.find(name, version);
  }
}
