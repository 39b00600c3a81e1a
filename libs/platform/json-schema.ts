import { createRequire } from 'node:module';
import type { Ajv, ErrorObject, Options, ValidateFunction } from 'ajv';
import type { FormatsPlugin } from 'ajv-formats';
import { LRUCache } from 'lru-cache';
import { formatPath, type Json, type JsonObject, KeelsonError, messageOf } from '#core';
import { withinCpuBudget } from './cpu-budget.ts';
import { re2 } from './linear-pattern.ts';

/** Says what is wrong with a value, if anything. */
export type SchemaCheck = (value: Json) => string | undefined;

const MAX_SCHEMA_CHARS = 512 * 1024;
const COMPILE_MS = 500;
const CHECK_MS = 100;
/** A short schema can compile to much, as `a{1000}` does, so the time that it took counts as size too. */
const CHARS_PER_MS = 1000;
const PROBLEMS_SHOWN = 5;
/** Without these keywords, a check takes at most the schema's length times the value's. */
const UNBOUNDED = /"(\$\w*[rR]ef|pattern\w*|format|uniqueItems)":/;
/** Below this product a check is sure to be short, and the thread that would watch it costs far more. */
const UNWATCHED_WORK = 2_000_000;

const DIALECTS = {
  'draft-07': { module: 'ajv', metaSchema: 'http://json-schema.org/draft-07/schema' },
  '2020-12': { module: 'ajv/dist/2020.js', metaSchema: 'https://json-schema.org/draft/2020-12/schema' },
};
type Dialect = keyof typeof DIALECTS;

const require = createRequire(import.meta.url);
const metaChecks = new Map<Dialect, ValidateFunction>();
const byIdentity = new WeakMap<JsonObject, SchemaCheck>();
/** Only this cache holds a compiled schema, so that it bounds them all. */
const byText = new LRUCache<string, SchemaCheck>({ maxSize: 8 * MAX_SCHEMA_CHARS });

/** Accepts drafts 7 and 2020-12. References reach only into the schema itself. Throws `invalid_schema`. */
export function compileSchema(schema: JsonObject): SchemaCheck {
  let check = byIdentity.get(schema);
  if (check) return check;
  const text = JSON.stringify(schema);
  if (text.length > MAX_SCHEMA_CHARS) throw invalid(`it is longer than ${MAX_SCHEMA_CHARS} characters`);
  compiledFrom(text, schema);
  check = (value) => {
    try {
      return compiledFrom(text, schema)(value);
    } catch (error) {
      return `The schema cannot be applied to this value: ${messageOf(error)}.`;
    }
  };
  byIdentity.set(schema, check);
  return check;
}

function compiledFrom(text: string, schema: JsonObject): SchemaCheck {
  let check = byText.get(text);
  if (check) return check;
  const before = process.threadCpuUsage();
  check = compile(schema, UNBOUNDED.test(text) ? 0 : UNWATCHED_WORK / text.length);
  const ms = Math.min(process.threadCpuUsage(before).user / 1000, COMPILE_MS);
  byText.set(text, check, { size: Math.max(text.length, Math.ceil(ms * CHARS_PER_MS)) });
  return check;
}

function invalid(reason: string): KeelsonError {
  return new KeelsonError('invalid_schema', `This is not a usable JSON Schema: ${reason}.`);
}

function compile({ $schema, $async: _async, ...schema }: JsonObject, unwatchedChars: number): SchemaCheck {
  const dialect = dialectOf(schema, $schema);
  // The first is made outside the budget, since that may load modules. A try that is stopped leaves its own unusable.
  const unused = [compilerFor(dialect)];
  let compiled;
  try {
    compiled = withinCpuBudget(COMPILE_MS, () => (unused.pop() ?? compilerFor(dialect)).compile(schema));
  } catch (error) {
    throw invalid(messageOf(error));
  }
  if (!compiled) throw invalid('it is too complex');
  const validate = compiled.result;
  return (value) => {
    const isShort = unwatchedChars > 0 && JSON.stringify(value).length < unwatchedChars;
    const outcome = isShort ? { result: validate(value) } : withinCpuBudget(CHECK_MS, () => validate(value));
    if (!outcome) return 'Checking this value against its schema takes too long. Send a smaller one.';
    return outcome.result ? undefined : describe(validate.errors);
  };
}

/** An instance for each schema, so that no `$id` is visible to another. */
function compilerFor(dialect: Dialect): Ajv {
  const ajv = createAjv(dialect, {
    meta: false,
    validateSchema: false,
    inlineRefs: false,
    code: { optimize: false, regExp: patternEngine() },
  });
  (require('ajv-formats') as FormatsPlugin)(ajv, { keywords: false });
  ajv.removeKeyword('id');
  return ajv;
}

function createAjv(dialect: Dialect, options: Options): Ajv {
  const { default: Validator } = require(DIALECTS[dialect].module) as { default: typeof Ajv };
  return new Validator({ strict: false, logger: false, ownProperties: true, ...options });
}

/** A schema that names no draft is read as the newest one that it is valid in. */
function dialectOf(schema: JsonObject, declared: Json | undefined): Dialect {
  const isOld = typeof declared === 'string' && declared.includes('/draft-0');
  const candidates: Dialect[] = isOld ? ['draft-07'] : ['2020-12', 'draft-07'];
  let problem;
  for (const dialect of candidates) {
    const validate = metaCheck(dialect);
    const outcome = withinCpuBudget(COMPILE_MS, () => validate(schema));
    if (!outcome) throw invalid('it is too complex');
    if (outcome.result) return dialect;
    problem ??= describe(validate.errors?.slice(0, 1));
  }
  throw invalid(problem ?? '');
}

function metaCheck(dialect: Dialect): ValidateFunction {
  let validate = metaChecks.get(dialect);
  if (!validate) {
    validate = createAjv(dialect, {}).compile({ $ref: DIALECTS[dialect].metaSchema });
    metaChecks.set(dialect, validate);
  }
  return validate;
}

/** Patterns run in linear time. RE2 has no lookaround, which zod's own schemas use: those rely on the CPU budget. */
function patternEngine(): Ajv['opts']['code']['regExp'] {
  const linearEngine = re2();
  const engine = (pattern: string, flags: string): { test(text: string): boolean; toString(): string } => {
    try {
      const linear = linearEngine.compile(linearEngine.translateRegExp(pattern));
      // ajv tells patterns apart by their text.
      return { test: (text) => linear.test(text), toString: () => pattern };
    } catch {
      return new RegExp(pattern, /\\[pP]\{/.test(pattern) ? flags : '');
    }
  };
  return Object.assign(engine, { code: 're2js' });
}

function describe(errors: ErrorObject[] | null | undefined): string {
  const problems = (errors ?? []).slice(0, PROBLEMS_SHOWN).map(({ instancePath, message, params }) => {
    const keys = instancePath.split('/').slice(1);
    const place = formatPath(keys.map((key) => (/^\d+$/.test(key) ? Number(key) : key)));
    const detail: unknown = params.additionalProperty ?? params.unevaluatedProperty ?? params.allowedValues;
    const suffix = detail === undefined ? '' : ` (${JSON.stringify(detail).slice(0, 300)})`;
    return `${place ? `${place}: ` : ''}${message}${suffix}`;
  });
  return [...new Set(problems)].join('; ');
}
