import { type AgentDefinition, type Child, faultAt, KeelsonError, type Path, type Tenant, type Toolset } from '#core';
import type { AgentNode } from '#engine/agent-node';
import { paced } from '#platform/pacing';
import type { CompiledAgent } from '#runtime/catalog';
import { commonOf } from './common.ts';
import { compileCode, compileMap, compileTool, compileWorkflow } from './kinds.ts';
import { compileLlm } from './llm.ts';
import { type Origin, pinKey, tenantWithin, withEntry } from './origin.ts';
import { below, hole, type CompilerParts, type Position, type Resolved, type Tree } from './position.ts';
import { compileRemote } from './remote.ts';
import { compileHandoffs, compileRouter } from './teams.ts';
import { TreeLoad } from './tree-load.ts';

export interface NamedDefinition extends Origin {
  definition: AgentDefinition;
}

/** Finds what a name means to the tenant or, with `inShared`, among all the shared agents. */
export type Loader = (name: string, inShared: boolean) => Promise<NamedDefinition | undefined>;

/** `via` is the granted agent of which this one is a part, if it is not granted itself. */
type Subject = NamedDefinition & { name: string; tenant: Tenant; via?: string };

/** A dry run gives up after this many. */
const MAX_FAULTS = 100;
const FATAL = ['unavailable', 'agent_too_large'];

/** Turns one agent and all that it names into a tree that can run, or says where that fails. */
export class Compilation implements Tree {
  readonly root: AgentDefinition;
  private readonly pins = new Map<string, number>();
  private readonly toolsets = new Map<string, Toolset>();
  private readonly loaded = new Map<string, NamedDefinition | undefined>();
  private readonly treeLoad = new TreeLoad();
  private nodes = 0;

  constructor(
    private readonly subject: Subject,
    private readonly load: Loader,
    readonly parts: CompilerParts,
    readonly isSaving = false,
    /** Makes it a dry run, which collects its faults here. The tree that it gives has holes, and cannot run. */
    private readonly faults?: KeelsonError[],
  ) {
    this.root = subject.definition;
  }

  async compile(): Promise<CompiledAgent> {
    const { subject } = this;
    const { name, definition, version, via } = subject;
    this.pins.set(pinKey(name, subject), version);
    if (subject.isShared || !via) this.loaded.set(pinKey(name, subject), subject);
    const root = await this.node(definition, {
      name,
      branch: '',
      depth: 1,
      path: [],
      trail: [{ name, definition }],
      ...this.powersOf(subject, via ?? name),
    });
    const { endUsers = false, clientWritable = [], memory } = definition;
    return {
      root,
      definition,
      pins: withEntry(Object.fromEntries(this.pins), via, subject.isShared),
      toolsets: this.toolsets,
      endUsers,
      clientWritable,
      indexesMemory: memory?.index ?? false,
    };
  }

  async node(definition: AgentDefinition, at: Position): Promise<AgentNode> {
    this.count(at);
    this.treeLoad.add(definition, at.path);
    return await this.improvise(definition, at);
  }

  count(at: Position): void {
    const { agent_depth: maxDepth, agent_nodes: maxNodes } = this.parts.limits;
    if (at.depth > maxDepth) throw faultAt('agent_too_large', at.path, `Agents may be nested ${maxDepth} deep.`);
    if (++this.nodes > maxNodes)
      throw faultAt('agent_too_large', at.path, `An agent's tree may have ${maxNodes} agents in all.`);
  }

  async improvise(definition: AgentDefinition, at: Position): Promise<AgentNode> {
    const node = await this.attempt(at, () => this.ofKind(definition, at));
    const common = await this.attempt(at, () => commonOf(definition, at, this));
    return { ...(node ?? hole(at.name)), ...common };
  }

  async child(child: Child, path: Path, parent: Position): ReturnType<Tree['child']> {
    const resolved = await this.resolve(child, path, parent);
    const { definition, at } = resolved;
    return { node: await resolved.within(() => this.node(definition, at)), definition, at };
  }

  async attempt<Result>({ trail }: Position, work: () => Result | Promise<Result>): Promise<Result | undefined> {
    const { faults } = this;
    try {
      return await paced(this.subject.tenant.id, work);
    } catch (error) {
      // A fault inside another stored agent is one fault here, at the place that names that agent.
      const mayGoOn = faults && faults.length < MAX_FAULTS - 1 && trail.length === 1;
      if (!mayGoOn || !(error instanceof KeelsonError) || FATAL.includes(error.code)) throw error;
      faults.push(error);
      return undefined;
    }
  }

  async resolve(
    child: Child,
    path: Path,
    parent: Position,
    name = typeof child === 'string' ? child : child.name,
  ): Promise<Resolved> {
    if (name === undefined) throw faultAt('invalid_agent', [...path, 'name'], 'An inline agent needs a name.');
    if (typeof child !== 'string')
      return { definition: child, at: below(parent, name, path), within: (work) => work() };

    const found = await this.lookUp(child, parent);
    if (!found) throw faultAt('unknown_agent', path, `There is no agent "${child}". Save it first.`);
    const trail = [...parent.trail, { name: child, definition: found.definition }];
    if (parent.trail.some(({ definition }) => definition === found.definition)) {
      const circle = trail.map((step) => step.name).join(' → ');
      throw faultAt('agent_cycle', path, `Agents may not contain themselves: ${circle}.`);
    }
    return {
      definition: found.definition,
      at: { ...below(parent, name, []), trail, ...this.powersOf(found, parent.via ?? child) },
      within: (work) =>
        work().catch((error: unknown) => {
          if (!(error instanceof KeelsonError) || error.code === 'unavailable') throw error;
          throw faultAt(error.code, path, `In "${child}", ${error.message}`);
        }),
    };
  }

  register({ branch }: Position, tools: Toolset): void {
    this.toolsets.set(branch, tools);
  }

  private ofKind(definition: AgentDefinition, at: Position): Promise<AgentNode> {
    switch (definition.type) {
      case 'llm':
        return definition.handoffs?.length ? compileHandoffs(definition, at, this) : compileLlm(definition, at, this);
      case 'router':
        return compileRouter(definition, at, this);
      case 'map':
        return compileMap(definition, at, this);
      case 'tool':
        return compileTool(definition, at, this);
      case 'code':
        return compileCode(definition, at, this);
      case 'remote':
        return compileRemote(definition, at, this);
      default:
        return compileWorkflow(definition, at, this);
    }
  }

  /** A tenant's agent cannot take the place of one that the operator's own definition names. */
  async lookUp(name: string, { tenant }: Position): Promise<NamedDefinition | undefined> {
    const inShared = tenant.isInShared === true;
    const fromExtension = (): NamedDefinition | undefined => {
      const definition = this.parts.operator.definitions.get(name);
      return definition && { definition, version: 0 };
    };
    const sibling = tenant.isInExtension && fromExtension();
    if (sibling) return sibling;
    const key = pinKey(name, { isShared: inShared });
    if (!this.loaded.has(key)) this.loaded.set(key, await this.load(name, inShared));
    let found = this.loaded.get(key);
    // A shared agent can be reached from both sides, and one tree has one version of it.
    if (found?.isShared) this.loaded.set(pinKey(name, found), (found = this.loaded.get(pinKey(name, found)) ?? found));
    if (found) this.pins.set(pinKey(name, found), found.version);
    return found ?? (inShared ? fromExtension() : undefined);
  }

  private powersOf(origin: Origin, via: string): Pick<Position, 'tenant' | 'via'> {
    const tenant = tenantWithin(this.subject.tenant, origin);
    return { tenant, via: tenant === this.subject.tenant ? undefined : via };
  }
}
