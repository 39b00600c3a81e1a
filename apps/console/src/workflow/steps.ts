import { isJsonObject } from '#core/json-values';
import type { AgentDefinition, Json, JsonObject, Path } from '#core';

/** One agent in a diagram. What is below it is worked out only when it is drawn. */
export interface Step {
  name: string;
  /** As events name it. */
  branch: string;
  /** A definition's `type`, or `skill`. Absent for a name whose definition cannot be read. */
  type?: string;
  detail?: string;
  when?: string;
  tools: string[];
  /** The stored agent that it stands for. */
  stored?: string;
  /** Where it is written. Absent inside a stored agent. */
  path?: Path;
  groups(): Group[];
}

export interface Group {
  /** How its steps run. The last four are choices of a model or of code. */
  kind: 'sequential' | 'parallel' | 'loop' | 'map' | 'routes to' | 'hands off to' | 'calls' | 'consults';
  steps: Step[];
}

/** The stored agents, by name. */
export type Directory = ReadonlyMap<string, { type: string; definition?: AgentDefinition }>;

interface Place {
  name: string;
  branch: string;
  path?: Path;
  /** The stored agents above, and this one. One that comes again is not opened, so a circle ends. */
  trail: string[];
  directory: Directory;
  /** Its hand-offs are drawn under the team's first agent. */
  isMember?: boolean;
}

/** It takes a draft too, in which any field may hold anything. */
export function rootStep(name: string, definition: unknown, directory: Directory): Step {
  return stepOf(objectOf(definition), { name, branch: '', path: [], trail: [name], directory });
}

function objectOf(value: unknown): JsonObject {
  return isJsonObject(value) ? value : {};
}

function listOf(value: Json | undefined): Json[] {
  return Array.isArray(value) ? value : [];
}

function textOf(value: Json | undefined): string | undefined {
  return typeof value === 'string' || typeof value === 'number' ? String(value) : undefined;
}

function stepOf(definition: JsonObject, place: Place): Step {
  const tools = listOf(definition.tools).filter((entry) => objectOf(entry).type !== 'agent');
  return {
    name: place.name,
    branch: place.branch,
    path: place.path,
    type: textOf(definition.type),
    detail: detailOf(definition),
    when: textOf(definition.when),
    tools: tools.map(toolName),
    groups: () => groupsOf(definition, place).filter(({ steps }) => steps.length > 0),
  };
}

function toolName(entry: Json | undefined): string {
  return textOf(entry) ?? textOf(objectOf(entry).name) ?? textOf(objectOf(entry).type) ?? '?';
}

function detailOf(definition: JsonObject): string | undefined {
  switch (definition.type) {
    case 'llm':
    case 'router':
      return textOf(definition.model) ?? 'default model';
    case 'loop':
      return [`up to ${textOf(definition.maxIterations) ?? 10} rounds`, textOf(definition.until)]
        .filter(Boolean)
        .join(', until ');
    case 'map':
      return `each of ${textOf(definition.over) ?? '?'}`;
    case 'tool':
      return textOf(definition.call) ?? toolName(definition.tool);
    default:
      return textOf(definition.code ?? definition.url ?? definition.skill);
  }
}

function childOf(child: Json | undefined, parent: Place, at: Path | undefined, given: Partial<Place> = {}): Step {
  const name = given.name ?? textOf(child) ?? textOf(objectOf(child).name) ?? 'unnamed';
  const branch = parent.branch ? `${parent.branch}.${name}` : name;
  const place = {
    ...parent,
    name,
    branch,
    path: parent.path && at && [...parent.path, ...at],
    isMember: given.isMember,
  };
  if (typeof child !== 'string') return stepOf(objectOf(child), place);
  const { type, definition } = parent.directory.get(child) ?? {};
  const step =
    definition && !parent.trail.includes(child)
      ? stepOf(objectOf(definition), { ...place, path: undefined, trail: [...parent.trail, child] })
      : { name, branch, type, tools: [], groups: () => [] };
  return { ...step, stored: child, path: place.path };
}

function groupsOf(definition: JsonObject, place: Place): Group[] {
  const agents = (): Step[] =>
    listOf(definition.agents).map((child, index) => childOf(child, place, ['agents', index]));
  switch (definition.type) {
    case 'sequential':
    case 'parallel':
    case 'loop':
      return [{ kind: definition.type, steps: agents() }];
    case 'code':
      return [{ kind: 'consults', steps: agents() }];
    case 'map':
      return [{ kind: 'map', steps: [childOf(definition.agent, place, ['agent'])] }];
    case 'router':
      return [
        {
          kind: 'routes to',
          steps: listOf(definition.skills).map((skill, index) => skillOf(objectOf(skill), place, index)),
        },
      ];
    default:
      return [
        { kind: 'calls', steps: calledBy(definition, place) },
        { kind: 'hands off to', steps: place.isMember ? [] : teamOf(definition, place) },
      ];
  }
}

function skillOf(skill: JsonObject, router: Place, index: number): Step {
  const name = textOf(skill.id);
  return skill.agent === undefined
    ? childOf({ ...skill, type: 'skill' }, router, ['skills', index], { name })
    : childOf(skill.agent, router, ['skills', index, 'agent'], { name });
}

function calledBy({ tools, tool }: JsonObject, place: Place): Step[] {
  return [...listOf(tools), tool].flatMap((entry, index) => {
    const { type, agent } = objectOf(entry);
    return type === 'agent' ? [childOf(agent, place, entry === tool ? ['tool'] : ['tools', index])] : [];
  });
}

/** All who can be reached by hand-offs run as one team, below its first agent. */
function teamOf({ handoffs }: JsonObject, place: Place): Step[] {
  const named = listOf(handoffs);
  const team = new Set(named);
  for (const name of team) {
    const member = objectOf(place.directory.get(textOf(name) ?? '')?.definition);
    for (const next of listOf(member.handoffs)) if (next !== place.trail.at(-1)) team.add(next);
  }
  return Array.from(team, (name) =>
    childOf(name, place, named.includes(name) ? ['handoffs', named.indexOf(name)] : undefined, { isMember: true }),
  );
}
