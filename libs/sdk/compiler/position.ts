import type { AgentDefinition, Child, CodeAgent, JsonObject, Mutator, Path, Tenant, ToolContext, Toolset } from '#core';
import type { AgentNode } from '#engine/agent-node';
import { childBranch } from '#engine/place';
import type { Config } from '#platform/config/config';
import type { TenantServices } from '#tools/environment';
import { faultWithin } from '#tools/entry-fault';
import type { Receivers } from '#store/outbox';
import type { ContextAssembly } from '../context/assembly.ts';
import type { ModelAssembly } from '../models/assembly.ts';
import type { ToolAssembly } from '../tools/assembly.ts';
import type { ActingTenant } from './origin.ts';

/** What the operator's extensions offer, by name. */
export interface OperatorCode {
  definitions: ReadonlyMap<string, AgentDefinition>;
  functions: ReadonlyMap<string, CodeAgent>;
  mutators: ReadonlyMap<string, Mutator>;
}

export interface CompilerParts {
  models: Pick<ModelAssembly, 'modelFor'>;
  tools: Pick<ToolAssembly, 'toolsetFor'>;
  context: Pick<ContextAssembly, 'contextFor' | 'skill'>;
  operator: OperatorCode;
  services: (
    tenant: Tenant,
  ) => Pick<TenantServices, 'memory' | 'artifacts' | 'egress' | 'secrets'> & { receivers?: Receivers };
  limits: Config['limits'];
  /** Runs an agent tool on a worker. */
  delegate(tenant: string, agent: string, args: JsonObject, context: ToolContext): Promise<JsonObject>;
}

/** Where in the tree an agent is being compiled. */
export interface Position {
  name: string;
  branch: string;
  depth: number;
  /** Within the nearest stored agent's definition, for faults. */
  path: Path;
  /** The stored agents above, and this one if it is stored. */
  trail: readonly { name: string; definition: AgentDefinition }[];
  /** With wider grants, inside a definition that the operator wrote. */
  tenant: ActingTenant;
  /** Inside a definition that the operator wrote: the granted agent through which it was reached. */
  via?: string;
}

export interface Resolved {
  definition: AgentDefinition;
  at: Position;
  /** Reports a fault inside a stored agent at the place that names it. */
  within<Result>(work: () => Promise<Result>): Promise<Result>;
}

/** What the compiler of one kind of agent may ask of the whole. */
export interface Tree {
  readonly parts: CompilerParts;
  readonly isSaving: boolean;
  readonly root: AgentDefinition;
  resolve(child: Child, path: Path, parent: Position, name?: string): Promise<Resolved>;
  /** What a name means at this place. */
  lookUp(name: string, at: Position): Promise<{ definition: AgentDefinition } | undefined>;
  child(child: Child, path: Path, parent: Position): Promise<{ node: AgentNode } & Omit<Resolved, 'within'>>;
  /** In a dry run, a fault of `work` is noted and the compiler goes on without its result. Otherwise it is thrown. */
  attempt<Result>(at: Position, work: () => Result | Promise<Result>): Promise<Result | undefined>;
  node(definition: AgentDefinition, at: Position): Promise<AgentNode>;
  /** Holds an agent that is not compiled by `node` to the limits of a tree. */
  count(at: Position): void;
  /** For an agent that code makes while it runs, which is no part of the tree's size. */
  improvise(definition: AgentDefinition, at: Position): Promise<AgentNode>;
  /** So that a worker, or an edited approval, can find a stored call's tool. */
  register(at: Position, tools: Toolset): void;
}

export function below(parent: Position, name: string, path: Path): Position {
  return { ...parent, name, branch: childBranch(parent.branch, name), depth: parent.depth + 1, path };
}

/** Stands for an agent that has a fault, in a dry run. */
export function hole(name: string): AgentNode {
  return { type: 'sequential', name, children: [], rounds: 1 };
}

export function inField<Value>({ path }: Position, field: string, read: () => Value): Value {
  try {
    return read();
  } catch (error) {
    throw faultWithin([...path, field], error);
  }
}
