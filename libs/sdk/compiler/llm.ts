import {
  type AgentEntry,
  type CompactionStepSetting,
  faultAt,
  isGranted,
  KeelsonError,
  type LlmDefinition,
  type Model,
  type Mutator,
  type Path,
  type Tool,
  type Toolset,
} from '#core';
import type { AgentTool, CompactionPolicy, CompactionStep, LlmNode } from '#engine/agent-node';
import { dropFailedCalls, dropReasoning } from '#engine/compaction/mutators';
import { outputFormat } from '#models/output-format';
import type { AgentContext } from '../context/assembly.ts';
import { recallFor } from '../context/memory.ts';
import { withEntry } from './origin.ts';
import { inField, type Position, type Tree } from './position.ts';

/** What an agent gets for its part in a team. */
export interface Role {
  preamble?: string;
  tools?: readonly Tool[];
}

const NO_CONTEXT: AgentContext = { tools: [], entries: [] };
const DEFAULT_MAX_STEPS = 25;
const DEFAULT_WINDOW_SHARE = 0.8;
const REQUEST_SCHEMA = {
  type: 'object',
  properties: {
    request: { type: 'string', description: 'The task, with all that is needed: the agent sees nothing else.' },
  },
  required: ['request'],
};

export const NO_MODEL: Model = {
  stream(): never {
    throw new KeelsonError('tool_error', 'The tool asked for a model, and an agent of the type "tool" has none.');
  },
};

export async function compileLlm(
  definition: LlmDefinition,
  at: Position,
  tree: Tree,
  role: Role = {},
): Promise<LlmNode> {
  const { models, context, services } = tree.parts;
  const { instruction, outputKey, outputSchema, maxSteps = DEFAULT_MAX_STEPS, mutators } = definition;
  const model = (await tree.attempt(at, () => models.modelFor(at.tenant, definition, at.path))) ?? NO_MODEL;
  const known = (await tree.attempt(at, () => context.contextFor(at.tenant, definition, at.path))) ?? NO_CONTEXT;
  const entries = { ...definition, tools: [...(definition.tools ?? []), ...known.entries] };
  const recall = (definition.memory ?? tree.root.memory)?.recall;
  return {
    type: 'llm',
    name: at.name,
    model,
    instruction,
    preamble: [known.preamble, role.preamble].filter(Boolean).join('\n\n') || undefined,
    tools: await compileTools(entries, model, [...known.tools, ...(role.tools ?? [])], at, tree),
    output:
      outputSchema && (await tree.attempt(at, () => inField(at, 'outputSchema', () => outputFormat(outputSchema)))),
    outputKey,
    maxSteps,
    compaction: await tree.attempt(at, () => compileCompaction(definition, at, tree, model)),
    mutators: mutators?.map((name, index) => mutatorNamed(name, [...at.path, 'mutators', index], at, tree)),
    recall: recall ? recallFor(services(at.tenant).memory, recall) : undefined,
  };
}

export async function compileTools(
  definition: Pick<LlmDefinition, 'tools' | 'permissions'> & { type: 'llm' | 'tool' },
  model: Model,
  extra: readonly Tool[],
  at: Position,
  tree: Tree,
): Promise<Toolset> {
  const agentTool = (entry: AgentEntry, path: Path): Promise<AgentTool> => compileAgentTool(entry, path, at, tree);
  const tools = await tree.parts.tools.toolsetFor(at.tenant, definition, {
    path: at.path,
    model,
    saving: tree.isSaving,
    extra,
    keepsWhole: definition.type === 'tool',
    agentTool,
    attempt: definition.type === 'llm' ? (work) => tree.attempt(at, work) : undefined,
  });
  tree.register(at, tools);
  return tools;
}

async function compileAgentTool(entry: AgentEntry, path: Path, parent: Position, tree: Tree): Promise<AgentTool> {
  const { node, definition, at } = await tree.child(entry.agent, [...path, 'agent'], parent);
  return {
    name: entry.name ?? entry.agent,
    description:
      entry.description ??
      definition.description ??
      `Hands a task to the agent "${entry.agent}" and returns its answer.`,
    inputSchema: REQUEST_SCHEMA,
    agent: node,
    // A second attempt rejoins the first one's run.
    idempotent: true,
    check: ({ request }) => (typeof request === 'string' && request ? undefined : 'request: Give the task as text.'),
    execute: (args, context) =>
      tree.parts.delegate(
        parent.tenant.id,
        entry.agent,
        args,
        context.pins ? { ...context, pins: withEntry(context.pins, at.via, at.tenant.isInShared) } : context,
      ),
  };
}

async function compileCompaction(
  { compaction = {}, ...own }: LlmDefinition,
  at: Position,
  tree: Tree,
  model: Model,
): Promise<CompactionPolicy | undefined> {
  if (compaction === false) return undefined;
  const { steps: settings = ['summarize' as const], windowShare = DEFAULT_WINDOW_SHARE, ...triggers } = compaction;
  // A forced call, a stop sequence or a tight token limit would spoil a summary.
  const isPlain = !own.toolChoice && !own.stop && !own.maxOutputTokens && !own.providerTools && !own.prediction;
  const plain = { model: own.model, fallbacks: own.fallbacks, providerOptions: own.providerOptions };
  const writer = isPlain ? model : await tree.parts.models.modelFor(at.tenant, plain, at.path);
  const steps: CompactionStep[] = [];
  for (const [index, setting] of settings.entries())
    steps.push(await compileStep(setting, writer, [...at.path, 'compaction', 'steps', index], at, tree));
  return { ...triggers, windowShare, steps };
}

async function compileStep(
  setting: CompactionStepSetting,
  own: Model,
  path: Path,
  at: Position,
  tree: Tree,
): Promise<CompactionStep> {
  if (setting === 'drop_reasoning') return { type: 'mutate', mutator: dropReasoning };
  if (setting === 'drop_failed_calls') return { type: 'mutate', mutator: dropFailedCalls };
  if (typeof setting === 'string') return compileStep({ type: setting }, own, path, at, tree);
  if (setting.type === 'mutator')
    return { type: 'mutate', mutator: mutatorNamed(setting.name, [...path, 'name'], at, tree) };
  if (setting.type === 'keep_recent') return setting;
  const { agent, model, instruction, ...keeping } = setting;
  if (agent) return { ...keeping, writer: { agent: (await tree.child(agent, [...path, 'agent'], at)).node } };
  return {
    ...keeping,
    writer: { model: model ? await tree.parts.models.modelFor(at.tenant, { model }, path) : own, instruction },
  };
}

function mutatorNamed(name: string, path: Path, { tenant }: Position, { parts }: Tree): Mutator {
  const mutator = isGranted(tenant.grants.tools, name) && parts.operator.mutators.get(name);
  if (!mutator)
    throw faultAt(
      'unknown_mutator',
      path,
      `There is no mutator "${name}". It takes an extension, and a grant among your tools.`,
    );
  return mutator;
}
