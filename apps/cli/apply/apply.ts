import type { KeelsonClient } from '#client/client';
import { isApiError } from '#client/errors';
import { type AgentDefinition, isJsonObject, type Json, KeelsonError, type Path, valueAt } from '#core';
import type { AgentFault } from '#core/api/agents';
import { difference } from '#sdk/agents/definition-difference';
import { referencesOf } from '#sdk/agents/definition-walk';
import { EXIT } from '../../process/exit.ts';
import { type ClientFlags, connect } from '../connect.ts';
import { print, printJson, tell } from '../output.ts';
import type { Source } from './definition-file.ts';
import { definitionFiles, readDefinitions } from './definitions.ts';

export interface Change {
  name: string;
  action: 'create' | 'update' | 'none' | 'refused';
  /** The one that is current now. */
  version?: number;
  diff: string[];
  faults: string[];
}

export async function apply(paths: string[], flags: ClientFlags & { dryRun?: boolean }): Promise<void> {
  const { dryRun = false, json } = flags;
  const files = definitionFiles(paths);
  if (files.length === 0) throw new KeelsonError('usage', `There is no YAML or JSON file in ${paths.join(', ')}.`);
  const sources = readDefinitions(files);
  const changes: Change[] = [];
  for await (const change of applyAll(await connect(flags), sources, dryRun)) {
    changes.push(change);
    if (!json) printChange(change, dryRun);
  }
  if (json) printJson(changes);
  else for (const fault of changes.flatMap((change) => change.faults)) tell(fault, 'red');
  if (changes.some(({ action }) => action === 'refused')) process.exitCode = EXIT.usage;
}

export function printChange({ name, action, version, diff }: Change, dryRun: boolean): void {
  if (action === 'none') return print(`${name}: unchanged, version ${version}`, 'dim');
  if (action === 'refused') return print(`${name}: refused`, 'red');
  print(dryRun ? `${name}: would be ${action}d` : `${name}: ${action}d, version ${version}`, 'bold');
  for (const line of diff) print(`  ${line}`, ({ '+': 'green', '-': 'red' } as const)[line.charAt(0)]);
  if (diff.length === 0) print('   (only in credentials, which are not shown, or in form)');
}

/** Saves each one that can be saved. One that is refused holds back those that use it, and no others. */
export async function* applyAll(client: KeelsonClient, sources: Source[], dryRun: boolean): AsyncGenerator<Change> {
  const names = new Set(sources.map(({ name }) => name));
  const refused = new Set<string>();
  /** Those that hand off to an agent that comes later, and are saved whole once it is there. */
  const unfinished: [Source, Change][] = [];
  for (const source of sources) {
    const { change, missing } = await plan(client, source, names, refused);
    if (dryRun || change.action === 'none' || change.action === 'refused') yield note(change);
    else if (missing.length === 0) yield note(await save(client, source, source.definition, change));
    else {
      const first = change.action === 'create' ? await save(client, source, without(missing, source), change) : change;
      if (first.action === 'refused') yield note(first);
      else unfinished.push([source, change]);
    }
  }
  for (const [source, change] of unfinished) yield await save(client, source, source.definition, change);

  function note(change: Change): Change {
    if (change.action === 'refused') refused.add(change.name);
    return change;
  }
}

/** `missing` are the agents that it uses, which the files define and the server does not have yet. */
async function plan(
  client: KeelsonClient,
  source: Source,
  names: ReadonlySet<string>,
  refused: ReadonlySet<string>,
): Promise<{ change: Change; missing: string[] }> {
  const { name, definition } = source;
  const blocker = referencesOf(definition).find((used) => refused.has(used));
  if (blocker) {
    const faults = [`${source.placeOf([])}: "${name}" uses "${blocker}", which was refused.`];
    return { change: { name, action: 'refused', diff: [], faults }, missing: [] };
  }
  const check = await client.agents.check(name, definition).catch((error: unknown) => ({
    version: undefined,
    changed: true,
    faults: [faultOf(error)],
  }));
  const { version, changed } = check;
  const missing: string[] = [];
  const faults: string[] = [];
  for (const fault of check.faults) {
    const used = fault.code === 'unknown_agent' && usedAt(definition, fault.path);
    if (used && names.has(used)) missing.push(used);
    else faults.push(describe(source, fault));
  }
  if (faults.length > 0) return { change: { name, action: 'refused', version, diff: [], faults }, missing };
  if (!changed) return { change: { name, action: 'none', version, diff: [], faults }, missing };
  const stored = version === undefined ? undefined : (await client.agents.get(name)).definition;
  const diff = await difference(stored, definition);
  return { change: { name, action: stored ? 'update' : 'create', version, diff, faults }, missing };
}

async function save(
  client: KeelsonClient,
  source: Source,
  definition: AgentDefinition,
  change: Change,
): Promise<Change> {
  try {
    return { ...change, version: (await client.agents.save(source.name, definition)).version };
  } catch (error) {
    return { ...change, action: 'refused', diff: [], faults: [describe(source, faultOf(error))] };
  }
}

function without(missing: readonly string[], { definition }: Source): AgentDefinition {
  if (definition.type !== 'llm') return definition;
  return { ...definition, handoffs: definition.handoffs?.filter((name) => !missing.includes(name)) };
}

/** Throws an error that is not about the definition. */
function faultOf(error: unknown): AgentFault {
  if (!isApiError(error) || ![400, 409, 413].includes(error.status ?? 0)) throw error;
  const path = typeof error.details?.path === 'string' ? error.details.path : '';
  return { code: error.code, path, message: error.message.replace(`${path}: `, (start) => (path ? '' : start)) };
}

function describe({ placeOf }: Source, { path, message }: AgentFault): string {
  return [placeOf(parsePath(path)), path, message].filter(Boolean).join(': ');
}

function usedAt(definition: AgentDefinition, path: string): string | undefined {
  const value = valueAt(definition as Json, parsePath(path).map(String));
  const name = isJsonObject(value) ? value.agent : value;
  return typeof name === 'string' ? name : undefined;
}

function parsePath(path: string): Path {
  return [...path.matchAll(/\[(\d+)\]|[^.[]+/g)].map(([key, index]) => (index ? Number(index) : key));
}
