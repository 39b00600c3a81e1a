// What the command line and the console's editor both need of a definition that a person wrote as YAML or JSON.
import {
  type Document,
  type DocumentOptions,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isScalar,
  type LineCounter,
  type ParseOptions,
  type SchemaOptions,
  type YAMLError,
} from 'yaml';
import type { Path } from '#core';

/** Where the value at a path was written, or the nearest one around it. */
export function offsetOf(document: Document.Parsed, path: Path): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range[0] ?? 0;
  for (const key of path) {
    if (isAlias(node)) node = node.resolve(document);
    if (!isCollection(node)) break;
    const pair = isMap(node) && node.items.find((item) => isScalar(item.key) && String(item.key.value) === key);
    node = pair ? pair.value : node.get(key, true);
    const start = pair ? pair.key : node;
    if (isNode(start)) offset = start.range?.[0] ?? offset;
  }
  return offset;
}

export function syntaxProblem({ code, message }: YAMLError, isJson: boolean): string {
  if (code === 'DUPLICATE_KEY')
    return `This key is given twice.${isJson ? '' : ' To begin another definition, put a line "---" before it.'}`;
  if (isJson && ['TAG_RESOLVE_FAILED', 'MULTILINE_IMPLICIT_KEY'].includes(code))
    return 'This is not JSON, which has no comments, NaN or bare words, and puts keys and text in double quotes.';
  if (isJson) return `This is not JSON. ${message}.`;
  // The parser's own words for these may quote the text.
  if (code === 'BLOCK_AS_IMPLICIT_KEY') return 'Check the indentation here, and put text that has ": " in quotes.';
  if (code === 'UNEXPECTED_TOKEN') return 'Check the indentation here, and put text that begins with "{" in quotes.';
  if (code === 'MULTILINE_IMPLICIT_KEY') return 'A key needs a colon and a space after it, as in "type: llm".';
  return `${message}.`;
}

/** JSON is YAML too, and only this parser keeps positions. Its own pretty errors quote lines, which may hold a key. */
export function parsing(isJson: boolean, lineCounter: LineCounter): ParseOptions & DocumentOptions & SchemaOptions {
  return { lineCounter, prettyErrors: false, logLevel: 'error', schema: isJson ? 'json' : 'core', merge: !isJson };
}

/** Later errors mostly follow from the first. */
export function firstError({ errors, warnings }: Document.Parsed): YAMLError | undefined {
  return [...errors, ...warnings].toSorted((a, b) => a.pos[0] - b.pos[0])[0];
}
