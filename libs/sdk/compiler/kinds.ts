import {
  type Child,
  type CodeDefinition,
  faultAt,
  isGranted,
  KeelsonError,
  type MapDefinition,
  type Path,
  type ToolAgentDefinition,
  type WorkflowDefinition,
} from '#core';
import type { AgentNode, CodeNode, MapNode, ToolNode, WorkflowNode } from '#engine/agent-node';
import { compileExpression } from '#platform/expression';
import { compileTools, NO_MODEL } from './llm.ts';
import { below, hole, inField, type Position, type Tree } from './position.ts';

const DEFAULT_MAX_ITERATIONS = 10;
const DEFAULT_CONCURRENCY = 8;
const MAX_ITEMS = 10_000;

export async function compileWorkflow(definition: WorkflowDefinition, at: Position, tree: Tree): Promise<WorkflowNode> {
  const node = {
    type: definition.type,
    name: at.name,
    children: await compileChildren(definition.agents, at, tree),
    rounds: 1,
  };
  if (definition.type !== 'loop') return node;
  const { maxIterations: rounds = DEFAULT_MAX_ITERATIONS, until } = definition;
  return {
    ...node,
    rounds,
    until: until === undefined ? undefined : inField(at, 'until', () => compileExpression(until, 'bool')),
  };
}

export async function compileMap(definition: MapDefinition, at: Position, tree: Tree): Promise<MapNode> {
  const { over, agent, as = 'item', concurrency = DEFAULT_CONCURRENCY, onError } = definition;
  assertWidth(concurrency, [...at.path, 'concurrency'], tree);
  const item = typeof agent === 'string' ? agent : { name: 'item', ...agent };
  const child = await tree.attempt(at, () => tree.child(item, [...at.path, 'agent'], at));
  return {
    type: 'map',
    name: at.name,
    over: inField(at, 'over', () => compileExpression(over, 'list')),
    agent: child?.node ?? hole(at.name),
    as,
    concurrency,
    maxItems: MAX_ITEMS,
    collectsErrors: onError === 'collect',
  };
}

export async function compileTool(
  { tool, call, args = {}, permissions }: ToolAgentDefinition,
  at: Position,
  tree: Tree,
): Promise<ToolNode> {
  // The toolset reports faults in a list, and this definition has a single entry.
  const entries = { type: 'tool' as const, tools: [tool], permissions };
  const tools = await compileTools(entries, NO_MODEL, [], at, tree).catch((error: unknown) => {
    if (!(error instanceof KeelsonError) || typeof error.details?.path !== 'string') throw error;
    const [message, path] = [error.message, error.details.path].map((text) => text.replace('tools[0]', 'tool'));
    throw new KeelsonError(error.code, message!, { details: { path: path! } });
  });
  const hasSeveral =
    typeof tool === 'string'
      ? ['workspace', 'artifacts'].includes(tool)
      : ['mcp', 'openapi', 'sql'].includes(tool.type);
  if (hasSeveral && !call)
    throw faultAt('invalid_agent', [...at.path, 'call'], 'This entry has several tools. Name the one to call.');
  return { type: 'tool', name: at.name, tools, call, args };
}

export async function compileCode({ code, agents = [] }: CodeDefinition, at: Position, tree: Tree): Promise<CodeNode> {
  const agent = isGranted(at.tenant.grants.agents, code) && tree.parts.operator.functions.get(code);
  if (!agent)
    throw faultAt(
      'unknown_agent',
      [...at.path, 'code'],
      `There is no function "${code}". It takes an extension, and a grant among your agents.`,
    );
  return {
    type: 'code',
    name: at.name,
    agent,
    children: await compileChildren(agents, at, tree),
    artifacts: tree.parts.services(at.tenant).artifacts,
    llm: (settings) => tree.improvise({ ...settings, type: 'llm' }, below(at, settings.name ?? 'model', [])),
  };
}

export function assertWidth(width: number, path: Path, { parts }: Tree): void {
  const { agent_width: maxWidth } = parts.limits;
  if (width > maxWidth) throw faultAt('agent_too_large', path, `An agent may have ${maxWidth} children side by side.`);
}

async function compileChildren(agents: readonly Child[], at: Position, tree: Tree): Promise<AgentNode[]> {
  assertWidth(agents.length, [...at.path, 'agents'], tree);
  const children: AgentNode[] = [];
  for (const [index, child] of agents.entries()) {
    const path = [...at.path, 'agents', index];
    await tree.attempt(at, async () => {
      const { node } = await tree.child(child, path, at);
      if (children.some(({ name }) => name === node.name)) {
        throw faultAt(
          'duplicate_agent',
          path,
          `Another child is also called "${node.name}". Siblings need different names.`,
        );
      }
      children.push(node);
    });
  }
  return children;
}
