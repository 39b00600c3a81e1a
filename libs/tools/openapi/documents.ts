// Not `yaml`, which keeps the positions that editing needs, and takes six times the CPU for a document of 2 MB.
import { CORE_SCHEMA, load, mergeTag } from 'js-yaml';
import { isJsonObject, type Json, type JsonObject, KeelsonError, messageOf, valueAt } from '#core';

/** The text of a document, or why it could not be fetched. */
export type Fetched = { text: string; url: string } | { problem: string };

/** The base of an inline document. No reference that is relative to it can be fetched. */
const INLINE = 'inline:/';
const MAX_HOPS = 32;
const YAML = CORE_SCHEMA.withTags(mergeTag);

export function invalidDocument(problem: string): KeelsonError {
  return new KeelsonError('invalid_openapi', problem);
}

export function objectAt(value: Json | undefined): JsonObject {
  return isJsonObject(value) ? value : {};
}

export function listAt(value: Json | undefined): Json[] {
  return Array.isArray(value) ? value : [];
}

export function textAt(value: Json | undefined): string | undefined {
  return typeof value === 'string' && value !== '' ? value : undefined;
}

/** A document and those that it refers to. It fetches nothing: what it lacks is noted in `missing`. */
export class Documents {
  readonly root: JsonObject;
  readonly missing = new Set<string>();
  readonly #base: string;
  readonly #fetched: Map<string, Fetched>;
  readonly #parsed = new Map<string, Json>();

  constructor(text: string, url: string | undefined, fetched: Map<string, Fetched>) {
    this.#base = url ?? INLINE;
    this.#fetched = fetched;
    this.root = objectAt(parse(text, 'The document'));
    this.#parsed.set(this.#base, this.root);
  }

  /** The same for every spelling of one reference. */
  absolute(reference: string): string {
    return URL.parse(reference, this.#base)?.href ?? reference;
  }

  target(reference: string): Json {
    const [address = '', fragment = ''] = this.absolute(reference).split(/#(.*)/s);
    const document = this.#parsed.get(address) ?? this.#open(address);
    if (document === undefined) return {};
    const pointer = decodeURIComponent(fragment.replaceAll(/%(?![\da-f]{2})/gi, '%25'));
    const steps = pointer.split('/').map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
    const found = steps[0] === '' ? valueAt(document, steps.slice(1)) : anchored(document, pointer);
    if (found === undefined) throw invalidDocument(`The reference "${shown(reference)}" points at nothing.`);
    return found;
  }

  /** An object that may be given by reference. */
  follow(value: Json | undefined): JsonObject {
    let object = objectAt(value);
    for (let hops = 0; typeof object.$ref === 'string'; hops++) {
      const { $ref, ...siblings } = object;
      if (hops === MAX_HOPS) throw invalidDocument(`The reference "${shown($ref)}" leads in a circle.`);
      object = { ...objectAt(this.target($ref)), ...siblings };
    }
    return object;
  }

  #open(address: string): Json | undefined {
    if (!/^https?:\/\//.test(address)) {
      throw invalidDocument(
        `The reference "${shown(address)}" is not an http(s) URL, and files are never read. Bundle the document, or serve it and use "specUrl".`,
      );
    }
    const fetched = this.#fetched.get(address);
    if (!fetched) return void this.missing.add(address);
    if ('problem' in fetched) throw invalidDocument(`A reference cannot be fetched: ${fetched.problem}`);
    const document = parse(fetched.text, shown(address));
    for (const object of objectsIn(document)) {
      if (typeof object.$ref === 'string') object.$ref = URL.parse(object.$ref, fetched.url)?.href ?? object.$ref;
    }
    this.#parsed.set(address, document);
    return document;
  }
}

function parse(text: string, name: string): Json {
  try {
    return JSON.parse(text) as Json;
  } catch {
    try {
      return load(text, { schema: YAML, json: true }) as Json;
    } catch (error) {
      throw invalidDocument(`${name} is neither JSON nor YAML: ${messageOf(error).split('\n', 1)[0]}.`);
    }
  }
}

/** Each once, since YAML's aliases can make a value its own part. */
function objectsIn(document: Json): JsonObject[] {
  const seen = new Set([document]);
  for (const value of seen) {
    for (const part of Object.values(value ?? {})) if (typeof part === 'object') seen.add(part as Json);
  }
  return [...seen].filter((value) => isJsonObject(value));
}

function anchored(document: Json, name: string): Json | undefined {
  return objectsIn(document).find(({ $anchor }) => $anchor === name);
}

/** A query may hold a key. */
function shown(reference: string): string {
  return reference.replace(INLINE, '').replace(/\?[^#]*/, '');
}
