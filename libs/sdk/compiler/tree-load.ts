import { type AgentDefinition, faultAt, type Path, type ToolEntry } from '#core';
import { charsOf } from '#engine/json-size';

const MAX_CHARS = { schemas: 1_000_000, expressions: 250_000, permissions: 250_000 };
type Kind = keyof typeof MAX_CHARS;

/** Compiled, these take up to a hundred times their size, and all of a tree's must fit in the caches at once. */
export class TreeLoad {
  private readonly chars = { schemas: 0, expressions: 0, permissions: 0 };
  private readonly seen = new Set<unknown>();

  /** A stored agent counts once, however often it is named. */
  add(definition: AgentDefinition, path: Path): void {
    for (const [kind, parts] of Object.entries(compiledPartsOf(definition)) as [Kind, unknown[]][]) {
      for (const part of parts) {
        if (!part || this.seen.has(part)) continue;
        this.seen.add(part);
        if ((this.chars[kind] += charsOf(part)) <= MAX_CHARS[kind]) continue;
        const problem = `The ${kind} of an agent's tree may have about ${MAX_CHARS[kind]} characters in all.`;
        throw faultAt('agent_too_large', path, problem);
      }
    }
  }
}

function compiledPartsOf(definition: AgentDefinition): Record<Kind, unknown[]> {
  const entries = [
    ...('tools' in definition ? (definition.tools ?? []) : []),
    ...('tool' in definition ? [definition.tool] : []),
    ...(definition.type === 'router' ? definition.skills.flatMap(({ tools = [] }) => tools) : []),
  ];
  return {
    schemas: ['outputSchema' in definition && definition.outputSchema, ...entries.map(schemaOf)],
    expressions: [definition.when, 'until' in definition && definition.until, 'over' in definition && definition.over],
    permissions: ['permissions' in definition && definition.permissions],
  };
}

function schemaOf(entry: ToolEntry): unknown {
  if (typeof entry === 'string') return undefined;
  return 'inputSchema' in entry ? entry.inputSchema : 'schema' in entry && entry.schema;
}
