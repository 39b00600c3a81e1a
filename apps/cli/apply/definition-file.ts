import { existsSync } from 'node:fs';
import { basename, extname } from 'node:path';
import { LineCounter, parseAllDocuments } from 'yaml';
import { firstError, offsetOf, parsing, syntaxProblem } from '#client/yaml-source';
import { AgentDefinition, formatPath, isDeeperThan, leafIssues, messageOf, Name, type Path } from '#core';
import { pastedProblem, problemOf, readTypedFile } from '#platform/typed-file';
/** One definition, and where each of its parts was written. */
export interface Source {
  name: string;
  /** Without the name, which is the URL's. */
  definition: AgentDefinition;
  /** `FILE:LINE:COLUMN` of the value at a path, or of the nearest one around it. */
  placeOf: (path: Path) => string;
}

export interface Reading {
  sources: Source[];
  faults: string[];
}

/** Deeper than a server takes by default. It also ends an alias that contains itself. */
const MAX_DEPTH = 200;

/** A file holds a definition, a list of them, or in YAML several documents of either kind. */
export function readDefinitionFile(file: string): Reading {
  let text: string;
  try {
    text = readTypedFile(file);
  } catch (error) {
    const problem = existsSync(file) ? `Cannot read it as UTF-8 text: ${messageOf(error)}` : 'There is no such file.';
    return { sources: [], faults: [`${file}: ${problem}`] };
  }
  const isJson = extname(file).toLowerCase() === '.json';
  const lineCounter = new LineCounter();
  const at = (offset: number): string => {
    const { line, col } = lineCounter.linePos(offset);
    return `${file}:${line}:${col}`;
  };
  const pastedAt = (offset: number): string | undefined => pastedProblem(text, lineCounter.linePos(offset).line);
  const documents = parseAllDocuments(text, parsing(isJson, lineCounter));

  const entries: { value: unknown; find: (path: Path) => number }[] = [];
  for (const document of documents) {
    const error = firstError(document);
    if (error)
      return {
        sources: [],
        faults: [`${at(error.pos[0])}: ${pastedAt(error.pos[0]) ?? syntaxProblem(error, isJson)}`],
      };
    let content: unknown;
    try {
      content = document.toJS();
      if (isDeeperThan(content, MAX_DEPTH)) throw new Error(`It is nested more than ${MAX_DEPTH} deep.`);
    } catch (cause) {
      return { sources: [], faults: [`${at(document.range[0])}: ${messageOf(cause)}`] };
    }
    const add = (value: unknown, ...base: Path): number =>
      entries.push({ value, find: (path) => offsetOf(document, [...base, ...path]) });
    if (Array.isArray(content)) content.forEach((item, index) => add(item, index));
    else if (content !== null) add(content);
  }
  if (entries.length === 0) return { sources: [], faults: [`${file}: It holds no definition.`] };

  const reading: Reading = { sources: [], faults: [] };
  for (const { value, find } of entries) {
    const placeOf = (path: Path): string => at(find(path));
    const fault = (path: Path, problem: string): number =>
      reading.faults.push([placeOf(path), formatPath(path), problem].filter(Boolean).join(': '));
    const parsed = AgentDefinition.safeParse(value, { reportInput: true });
    if (!parsed.success) {
      for (const issue of leafIssues(parsed.error.issues)) {
        const unknown = issue.code === 'unrecognized_keys' ? issue.keys.map((key) => [...issue.path, key]) : [];
        for (const path of unknown) fault(path, pastedAt(find(path)) ?? 'Unknown field');
        if (unknown.length === 0) fault(issue.path, problemOf(issue));
      }
      continue;
    }
    const { name = entries.length === 1 ? basename(file, extname(file)) : undefined, ...definition } = parsed.data;
    if (name === undefined) fault(['name'], 'Each of several definitions in a file needs a name.');
    else if (!Name.safeParse(name).success)
      fault(['name'], "Give it a name, since the file's is not one for an agent.");
    else reading.sources.push({ name, definition, placeOf });
  }
  return reading;
}
