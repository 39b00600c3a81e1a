import {
  type Artifacts,
  faultAt,
  type Path,
  type SourceContext,
  type SourceOptions,
  type Tool,
  type Toolset,
} from '#core';
import { paced } from '#platform/pacing';
import { type LargeResults, PAGER_NAME } from './artifacts/large-results.ts';
import { withCallContext } from './artifacts/session-artifacts.ts';
import { faultWithin } from './entry-fault.ts';
import { type CompiledPolicy, govern } from './permissions/policy.ts';
import { withoutEchoes } from './redaction.ts';
import { applyOptions, assertKnownNames, selectTools } from './source-options.ts';

export interface ChangingTools extends Toolset {
  /** Throws if what `list` gave shows a name in the entry's `only` or `rename` to be wrong. */
  assertNames?(listed: readonly Tool[]): void;
}

/** One entry of a definition, opened. A `Toolset` stands for tools that depend on the user, or change. */
export interface OpenedEntry {
  path: Path;
  options: SourceOptions;
  tools: readonly Tool[] | ChangingTools;
  /** No result of its tools is larger than a model can take. */
  hasSmallResults: boolean;
  /** Its tools send credentials to other servers, which may repeat them. */
  isRemote?: boolean;
}

export interface ToolsetRules {
  operator: CompiledPolicy;
  agent: CompiledPolicy;
  largeResults: LargeResults;
  artifacts: Artifacts;
  tenantId: string;
}

type Tools = readonly Tool[];

const ASKING_MS = 5000;

/** The lists that were joined so far, as a tree with one level for each, so that equal inputs give the same array. */
interface Joins {
  next: WeakMap<object, Joins>;
  joined?: Tools;
}

/** Gives every source the same treatment: selection, names, call options, policies and the cap on results. */
export function combineEntries(entries: readonly OpenedEntry[], rules: ToolsetRules): Toolset {
  const prepared = entries.map((entry) => preparer(entry, rules));
  const fixed = entries.map(({ path, options, tools }, i) => {
    if ('list' in tools) return [];
    within(path, () => assertKnownNames(options, tools));
    return prepared[i]?.(tools) ?? [];
  });
  const known = join(entries, fixed);
  if (entries.every(({ hasSmallResults, tools }) => hasSmallResults && !('list' in tools)))
    return { list: () => known };

  const root: Joins = { next: new WeakMap() };
  return {
    async list(context: SourceContext): Promise<Tools> {
      const [pager, ...lists] = await Promise.all([
        rules.largeResults.pagerFor(context),
        ...entries.map(async ({ tools }) => ('list' in tools ? tools.list(context) : tools)),
      ]);
      let node = root;
      for (const key of pager ? [...lists, pager] : lists) {
        node = node.next.get(key) ?? (node.next.set(key, { next: new WeakMap() }).get(key) as Joins);
      }
      if (node.joined) return node.joined;
      const tools = join(
        entries,
        lists.map((list, i) => prepared[i]?.(list) ?? []),
      );
      return (node.joined = pager ? [...tools, pager] : tools);
    },
  };
}

/**
 * For when an agent is saved: asks the sources whose tools can change what they have now. One that cannot say, being
 * down or in need of a user, is passed over, and a collision with it fails the run instead.
 */
export async function assertDistinctNames(entries: readonly OpenedEntry[]): Promise<void> {
  if (entries.length === 1 && !entries[0]?.options.rename && !entries[0]?.options.only) return;
  const nobody: SourceContext = {
    session: { id: '', key: '0', appName: '', userId: '' },
    auth: { userId: '', claims: {} },
    signal: AbortSignal.timeout(ASKING_MS),
  };
  const lists = entries.map(async ({ path, options, tools }) => {
    const current = 'list' in tools ? await Promise.resolve(tools.list(nobody)).catch(() => undefined) : tools;
    if (!current) return [];
    if ('list' in tools) within(path, () => tools.assertNames?.(current));
    return selectTools(options, current).map((tool) => applyOptions(options, tool));
  });
  join(entries, await Promise.all(lists));
}

function within(path: Path, check: () => void): void {
  try {
    check();
  } catch (error) {
    throw faultWithin(path, error);
  }
}

function preparer({ options, hasSmallResults, isRemote }: OpenedEntry, rules: ToolsetRules): (tools: Tools) => Tools {
  const done = new WeakMap<Tools, Tools>();
  const prepare = (tool: Tool): Tool => {
    const opened = withCallContext(applyOptions(options, isRemote ? withoutEchoes(tool) : tool), rules);
    const check: Tool['check'] = (args) => paced(rules.tenantId, () => opened.check(args));
    const governed = govern({ ...opened, check }, tool.name, rules.operator, rules.agent, rules.tenantId);
    return hasSmallResults ? governed : rules.largeResults.clip(governed);
  };
  return (tools) => {
    let result = done.get(tools);
    if (!result) done.set(tools, (result = selectTools(options, tools).map(prepare)));
    return result;
  };
}

function join(entries: readonly OpenedEntry[], lists: readonly Tools[]): Tools {
  const names = new Set([PAGER_NAME]);
  for (const [i, tools] of lists.entries()) {
    for (const { name } of tools) {
      if (names.has(name)) {
        const problem = `The name "${name}" is taken by another tool. Change it, or use "prefix" or "rename".`;
        throw faultAt('duplicate_tool', entries[i]?.path ?? [], problem);
      }
      names.add(name);
    }
  }
  return lists.flat();
}
