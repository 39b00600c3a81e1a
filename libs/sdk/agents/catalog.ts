import {
  type AgentDefinition,
  hasCode,
  isGranted,
  KeelsonError,
  notFound,
  type Page,
  type Pins,
  type Tenant,
} from '#core';
import type { Principal } from '#runtime/access';
import type { AgentCatalog, CompiledAgent } from '#runtime/catalog';
import { assertActive } from '#runtime/limits/suspension';
import type { PageRequest } from '#store/paging';
import type { Store } from '#store/store';
import { AgentDirectory, isOperators, type OfferedAgent } from './directory.ts';
import { Compilation, type Loader } from '../compiler/compilation.ts';
import { NO_MODEL } from '../compiler/llm.ts';
import { entryOf } from '../compiler/origin.ts';
import type { CompilerParts } from '../compiler/position.ts';
import { FreshCache } from '../fresh-cache.ts';
import { OPERATOR } from './shared-scope.ts';
import { DEFAULT_TENANT, type Tenants } from '../tenants/tenants.ts';

/** Compiled agents. They are compiled again each second that they are in use, so a change of grants or keys takes hold. */
export class Catalog implements AgentCatalog {
  readonly directory: AgentDirectory;
  private readonly cache = new FreshCache<CompiledAgent>(2000);

  constructor(
    store: Store,
    private readonly tenants: Tenants,
    private readonly parts: CompilerParts,
  ) {
    this.directory = new AgentDirectory(store, tenants, parts.operator.definitions);
  }

  current(tenant: string, name: string): Promise<CompiledAgent> {
    return this.cache.get(`${tenant}/${name}`, async () => {
      const agent = await this.compile(tenant, name);
      void this.cache.put(pinnedKey(tenant, name, agent.pins), Promise.resolve(agent));
      return agent;
    });
  }

  pinned(tenant: string, name: string, pins: Pins): Promise<CompiledAgent> {
    return this.cache.get(pinnedKey(tenant, name, pins), () => this.compile(tenant, name, pins));
  }

  /**
   * Throws if the definition could not run, and otherwise gives the versions that it was checked with. `owner` is a
   * tenant or the operator. With `faults`, those that the compiler can get past are put there and not thrown.
   */
  async check(owner: string, name: string, definition: AgentDefinition, faults?: KeelsonError[]): Promise<Pins> {
    const isShared = owner === OPERATOR;
    const tenant = isShared ? await this.anyTenant() : await this.tenants.get(owner);
    const subject = { tenant, name, definition, version: 1, isShared };
    const parts = isShared ? withAnyProvider(this.parts) : this.parts;
    return (await new Compilation(subject, this.loader(tenant), parts, true, faults).compile()).pins;
  }

  /** What a protocol's list of agents shows to this caller. A page may be short, or empty, and not be the last. */
  async runnable(caller: Principal, page: PageRequest): Promise<Page<OfferedAgent>> {
    const { items, nextCursor } = await this.directory.list(caller.tenant, page);
    const listed: OfferedAgent[] = [];
    for (const agent of items) if (await this.isListed(caller, agent)) listed.push(agent);
    return { items: listed, nextCursor };
  }

  /** The operator's agents were not checked for this tenant, which may lack a provider that one of them needs. */
  async isListed(caller: Principal, agent: OfferedAgent): Promise<boolean> {
    if (!mayRun(caller, agent.definition)) return false;
    try {
      if (isOperators(agent)) await this.current(caller.tenant, agent.name);
      return true;
    } catch (error) {
      if (hasCode(error, 'unavailable')) throw error;
      return false;
    }
  }

  /** This process sees a change at once; the others within a second. The operator's concerns every tenant. */
  forget(owner: string): void {
    this.cache.forget(owner === OPERATOR ? '' : `${owner}/`);
  }

  private async compile(id: string, name: string, pins?: Pins): Promise<CompiledAgent> {
    const tenant = await this.tenants.get(id);
    assertActive(tenant);
    const load = this.loader(tenant, pins);
    const entry = pins && entryOf(pins);
    if (entry && !isGranted(tenant.grants.agents, entry.via)) throw notFound('agent', entry.via);
    const root = entry?.isShared === false ? this.directory.fromExtension(name) : await load(name, entry !== undefined);
    if (!root) throw notFound('agent', name);
    return new Compilation({ tenant, name, ...root, via: entry?.via }, load, this.parts).compile();
  }

  private loader(tenant: Tenant, pins?: Pins): Loader {
    return (name, inShared) => (inShared ? this.directory.shared(name, pins) : this.directory.load(tenant, name, pins));
  }

  /** Stands for the tenants that will run a shared agent, and reaches the addresses that the operator's own may. */
  private async anyTenant(): Promise<Tenant> {
    const own = await this.tenants.get(DEFAULT_TENANT).catch((error: unknown) => {
      if (!hasCode(error, 'not_found')) throw error;
    });
    return { id: OPERATOR, grants: { providers: ['*'], tools: [], agents: [], egress: own?.grants.egress ?? [] } };
  }
}

export function mayRun(caller: Principal, { endUsers }: { endUsers?: boolean }): boolean {
  return caller.kind === 'key' || endUsers === true;
}

/** A shared agent may name a provider that the operator lacks, and that each tenant brings. */
function withAnyProvider(parts: CompilerParts): CompilerParts {
  const modelFor: CompilerParts['models']['modelFor'] = (tenant, settings, path) =>
    parts.models.modelFor(tenant, settings, path).catch((error: unknown) => {
      const isWellFormed = [settings.model ?? '/', ...(settings.fallbacks ?? [])].every((name) => name.includes('/'));
      if (!hasCode(error, 'unknown_provider') || !isWellFormed) throw error;
      return NO_MODEL;
    });
  return { ...parts, models: { modelFor } };
}

function pinnedKey(tenant: string, name: string, pins: Pins): string {
  return `${tenant}/${name}/${JSON.stringify(pins)}`;
}
