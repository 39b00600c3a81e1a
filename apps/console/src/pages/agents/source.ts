import { LineCounter, parseDocument, stringify } from 'yaml';
import type { Path } from '#core';
import type { AgentFault } from '#core/api/agents';
import { isDeeperThan, isJsonObject } from '#core/json-values';
import { firstError, offsetOf, parsing, syntaxProblem } from '#client/yaml-source';
import { isKind } from '../../workflow/kinds.ts';

export type Format = 'yaml' | 'json';

/** A fault, at its place in the text. */
export interface Problem {
  from: number;
  line: number;
  message: string;
}

/** A definition's text, read. */
export interface Source {
  /** Absent if the text cannot be read, which `problems` then explains. */
  value?: unknown;
  problems: Problem[];
  offsetOf(path: Path): number;
  place(fault: AgentFault): Problem;
}

/** Deeper than a server takes by default. It also ends an alias that contains itself. */
const MAX_DEPTH = 200;

/** The server puts an agent's `type` among its other fields, but a reader looks for it first. */
function typeFirst(_key: unknown, value: unknown): unknown {
  if (!isJsonObject(value) || !isKind(value.type)) return value;
  return { ...('name' in value && { name: value.name }), type: value.type, ...value };
}

export function write(definition: unknown, format: Format): string {
  return format === 'json'
    ? `${JSON.stringify(definition, typeFirst, 2)}\n`
    : stringify(definition, typeFirst, { lineWidth: 0, aliasDuplicateObjects: false });
}

export function read(text: string, format: Format): Source {
  const isJson = format === 'json';
  const lineCounter = new LineCounter();
  const document = parseDocument(text, parsing(isJson, lineCounter));
  const at = (from: number, message: string): Problem => ({ from, line: lineCounter.linePos(from).line, message });
  const source: Source = {
    problems: [],
    offsetOf: (path) => offsetOf(document, path),
    place: ({ path, message }) => at(offsetOf(document, stepsOf(path)), path ? `${path}: ${message}` : message),
  };
  const error = firstError(document);
  if (error) return { ...source, problems: [at(error.pos[0], syntaxProblem(error, isJson))] };
  try {
    const value: unknown = document.toJS();
    if (value === null) throw new Error('Write a definition, such as "type: llm".');
    if (isDeeperThan(value, MAX_DEPTH)) throw new Error(`It is nested more than ${MAX_DEPTH} deep.`);
    return { ...source, value };
  } catch (cause) {
    return { ...source, problems: [at(0, (cause as Error).message)] };
  }
}

/** `agents[1].tools` gives `['agents', 1, 'tools']`. */
function stepsOf(path: string): Path {
  return Array.from(path.matchAll(/\[(\d+)]|[^.[]+/g), ([key, index]) => (index ? Number(index) : key));
}
