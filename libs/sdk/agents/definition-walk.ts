import { type AgentDefinition, type Child, SecretRef, type ToolEntry } from '#core';
import { sealCredentials, sealHeaders } from '#tools/credentials';

type Seal = (literal: string) => Promise<SecretRef>;

/** The stored agents that a definition names, at any depth of its inline children. */
export function referencesOf(child: Child): string[] {
  if (typeof child === 'string') return [child];
  const steps = ('compaction' in child && child.compaction && child.compaction.steps) || [];
  const skills = child.type === 'router' ? child.skills : [];
  const entries = [
    ...('tools' in child ? (child.tools ?? []) : []),
    ...('tool' in child ? [child.tool] : []),
    ...skills.flatMap(({ tools = [] }) => tools),
  ];
  return [
    ...('agents' in child ? (child.agents ?? []) : []),
    ...('handoffs' in child ? (child.handoffs ?? []) : []),
    ...[child, ...steps, ...skills, ...entries].flatMap(
      (part) => (typeof part === 'object' && 'agent' in part && part.agent) || [],
    ),
  ].flatMap(referencesOf);
}

/** The secrets that a definition refers to, at any depth of its inline children. */
export function secretsOf(definition: AgentDefinition | undefined): SecretRef[] {
  const refs: SecretRef[] = [];
  JSON.stringify(definition, (key, value: Partial<SecretRef> | null) => {
    const ref = typeof value?.secret === 'string' && SecretRef.safeParse(value).data;
    if (ref) refs.push(ref);
    // An API document refers to none, and may have a million values.
    return key === 'spec' ? undefined : value;
  });
  return refs;
}

/** The definition with a reference in place of each literal credential. */
export async function sealAll<Node extends Child | undefined>(node: Node, seal: Seal): Promise<Node> {
  if (typeof node !== 'object') return node;
  const sealed: Record<string, unknown> = { ...node };
  const sealEntries = (entries: readonly ToolEntry[]): Promise<ToolEntry[]> =>
    Promise.all(entries.map((entry) => sealCredentials(entry, seal)));
  const definition: AgentDefinition = node;
  if ('agents' in definition && definition.agents)
    sealed.agents = await Promise.all(definition.agents.map((child) => sealAll(child, seal)));
  if (definition.type === 'map') sealed.agent = await sealAll(definition.agent, seal);
  if (definition.type === 'llm' && definition.tools) sealed.tools = await sealEntries(definition.tools);
  if (definition.type === 'tool') sealed.tool = await sealCredentials(definition.tool, seal);
  if (definition.type === 'remote' && definition.headers) sealed.headers = await sealHeaders(definition.headers, seal);
  if (definition.type === 'router') {
    const skills = definition.skills.map(async (skill) => ({
      ...skill,
      agent: await sealAll(skill.agent, seal),
      tools: skill.tools && (await sealEntries(skill.tools)),
    }));
    sealed.skills = await Promise.all(skills);
  }
  return sealed as Node;
}
