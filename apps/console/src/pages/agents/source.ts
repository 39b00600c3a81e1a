import { LineCounter, parseDocument, stringify } from 'yaml';
import type { Path } from '#core';
import type { AgentFault } from '#core/api/agents';
import { isDeeperThan } from '#core/json-values';
import { offsetOf, syntaxProblem } from '#client/yaml-source';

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

export function write(definition: unknown, format: Format): string {
  return format === 'json'
    ? `${JSON.stringify(definition, null, 2)}\n`
    : stringify(definition, { lineWidth: 0, aliasDuplicateObjects: false });
}

export function read(text: string, format: Format): Source {
  const isJson = format === 'json';
  const lineCounter = new LineCounter();
  const document = parseDocument(text, {
    lineCounter,
    prettyErrors: false,
    logLevel: 'error',
    schema: isJson ? 'json' : 'core',
    merge: !isJson,
  });
  const at = (from: number, message: string): Problem => ({ from, line: lineCounter.linePos(from).line, message });
  const source: Source = {
    problems: [],
    offsetOf: (path) => offsetOf(document, path),
    place: ({ path, message }) => at(offsetOf(document, stepsOf(path)), path ? `${path}: ${message}` : message),
  };
  // Later errors mostly follow from the first.
  const [error] = [...document.errors, ...document.warnings].toSorted((a, b) => a.pos[0] - b.pos[0]);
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
