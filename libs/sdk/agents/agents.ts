import { type AgentDefinition, faultAt, KeelsonError, notFound, type Page, type Pins, type SecretRef } from '#core';
import type { AgentCheck, AgentFault, AgentSummary, AgentVersion, SavedAgent } from '#core/api/agents';
import { isLifted } from '#core/api/secrets';
import type { PageRequest } from '#store/paging';
import type { Store } from '#store/store';
import { isOperators, type OfferedAgent } from './directory.ts';
import { faultOf } from './faults.ts';
import type { Catalog } from './catalog.ts';
import { pinKey } from '../compiler/origin.ts';
import { referencesOf, sealAll, secretsOf } from './definition-walk.ts';
import { OPERATOR } from './shared-scope.ts';

const MAX_CHECKS = 10;

/** Agent definitions. Their `owner` is a tenant, or `OPERATOR` for shared agents. */
export class Agents {
  constructor(
    private readonly store: Store,
    private readonly catalog: Catalog,
  ) {}

  /** A check may ask other servers, so it holds no lock. It is made again if an agent that it read has changed. */
  async save(owner: string, name: string, definition: AgentDefinition): Promise<SavedAgent> {
    assertNamed(name, definition);
    const { agents, secrets } = this.store.of(owner);
    const uses = [...new Set(referencesOf(definition))].filter((used) => used !== name);
    for (let checks = 0; checks < MAX_CHECKS; checks++) {
      const pins = await this.catalog.check(owner, name, definition);
      const { sealed, literals } = await this.lift(owner, definition, await agents.find(name));
      for (const [literal, ref] of literals) await secrets.put(ref, '', literal);
      const version = await agents.save(name, sealed, uses, othersOf(owner, name, pins));
      if (version === undefined) continue;
      this.catalog.forget(owner);
      return { name, version };
    }
    throw new KeelsonError('agent_in_use', `The agents that "${name}" is made of keep changing. Save it again.`);
  }

  /** What a save would do. A draft that is not even a definition comes as its faults. */
  async dryRun(owner: string, name: string, draft: AgentDefinition | AgentFault[]): Promise<AgentCheck> {
    const current = await this.store.of(owner).agents.find(name);
    if (Array.isArray(draft)) return { name, version: current?.version, changed: true, faults: draft };
    const faults: KeelsonError[] = [];
    for (const check of [() => assertNamed(name, draft), () => this.catalog.check(owner, name, draft, faults)]) {
      await Promise.try<unknown, []>(check).catch((error: unknown) => {
        if (!(error instanceof KeelsonError) || error.code === 'unavailable') throw error;
        faults.push(error);
      });
    }
    const { sealed } = await this.lift(owner, draft, current);
    return {
      name,
      version: current?.version,
      changed: JSON.stringify(sealed) !== JSON.stringify(current?.definition),
      faults: [...new Map(faults.map((fault) => [fault.message, faultOf(fault)])).values()],
    };
  }

  /** What the name means to a tenant, which is not shown the definition of an agent of the operator's. */
  async describe(tenant: string, name: string): Promise<AgentSummary> {
    const agent = await this.catalog.directory.find(tenant, name);
    if (!agent) throw notFound('agent', name);
    return { ...shownToTenant(agent), secrets: isOperators(agent) ? await this.secretsNeededBy(agent) : undefined };
  }

  /** A tenant's own agents, and those that it is granted. */
  async offered(tenant: string, page: PageRequest): Promise<Page<AgentSummary>> {
    const { items, nextCursor } = await this.catalog.directory.list(tenant, page);
    return { items: items.map(shownToTenant), nextCursor };
  }

  async get(owner: string, name: string, version?: number): Promise<AgentVersion> {
    const agent = await this.store.of(owner).agents.find(name, version);
    if (!agent) throw notFound('agent', version === undefined ? name : `${name}, version ${version}`);
    return agent;
  }

  list(owner: string, page: PageRequest): Promise<Page<AgentVersion>> {
    return this.store.of(owner).agents.list(page);
  }

  async versions(owner: string, name: string, page: PageRequest): Promise<Page<AgentVersion>> {
    await this.get(owner, name);
    return this.store.of(owner).agents.versions(name, page);
  }

  /** Its sessions stay readable, and runs that have begun end on their own versions. */
  async delete(owner: string, name: string): Promise<void> {
    await this.store.of(owner).agents.delete(name);
    this.catalog.forget(owner);
  }

  /** Takes the literal credentials out of a definition. Nothing is stored yet. */
  private async lift(
    owner: string,
    definition: AgentDefinition,
    current: AgentVersion | undefined,
  ): Promise<{ sealed: AgentDefinition; literals: Map<string, SecretRef> }> {
    const refTo = await this.store.of(owner).secrets.namer(secretsOf(current?.definition));
    const literals = new Map<string, SecretRef>();
    const sealed = await sealAll(definition, (literal) => {
      literals.set(literal, refTo(literal));
      return Promise.resolve(literals.get(literal)!);
    });
    return { sealed, literals };
  }

  private async secretsNeededBy(root: OfferedAgent): Promise<SecretRef[]> {
    const { directory } = this.catalog;
    const tree = new Map<string, OfferedAgent | undefined>([[root.name, root]]);
    for (const agent of tree.values()) {
      for (const name of agent ? referencesOf(agent.definition) : []) {
        if (tree.has(name)) continue;
        tree.set(name, (agent?.isShared && (await directory.shared(name))) || directory.fromExtension(name));
      }
    }
    const refs = [...tree.values()].flatMap((agent) => secretsOf(agent?.definition)).filter((ref) => !isLifted(ref));
    return [...new Map(refs.map((ref) => [JSON.stringify(ref), ref])).values()];
  }
}

export function summaryOf(agent: OfferedAgent): AgentSummary & AgentVersion {
  const { name, version, createdAt, definition } = agent;
  const { type, description, endUsers = false } = definition;
  return { name, version, createdAt, type, description, endUsers, shared: isOperators(agent), definition };
}

function shownToTenant(agent: OfferedAgent): AgentSummary {
  return { ...summaryOf(agent), definition: isOperators(agent) ? undefined : agent.definition };
}

function assertNamed(name: string, definition: AgentDefinition): void {
  if ((definition.name ?? name) !== name)
    throw faultAt('invalid_agent', ['name'], `The URL calls this agent "${name}".`);
}

/** The pins of the owner's other agents, by name. */
function othersOf(owner: string, name: string, pins: Pins): Pins {
  const isShared = owner === OPERATOR;
  const owned = Object.entries(pins).flatMap(([key, version]) => {
    const other = key.slice(key.indexOf(':') + 1);
    return version > 0 && other !== name && key === pinKey(other, { isShared }) ? [[other, version] as const] : [];
  });
  return Object.fromEntries(owned);
}
