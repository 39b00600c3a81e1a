import { createRequire } from 'node:module';
import type * as Cel from '@marcbachmann/cel-js';
import { LRUCache } from 'lru-cache';
import { type Json, type JsonObject, KeelsonError, messageOf } from '#core';
import { withinCpuBudget } from './cpu-budget.ts';
import { ExpressionMeter } from './expression-meter.ts';

const BUDGET_MS = 50;
const LIMITS = { maxAstNodes: 1000, maxDepth: 32 };
const ARITHMETIC: Record<string, (a: number, b: number) => number> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => a / b,
  '%': (a, b) => a % b,
};

/** Gives the result as JSON. */
type Program = (state: JsonObject) => string | undefined;

/** A parsed expression takes about 70 bytes for each character. Only this cache holds one, so that it bounds them all. */
const parsed = new LRUCache<string, Program>({ maxSize: 750_000, sizeCalculation: (_program, key) => key.length + 50 });
let environment: Cel.Environment | undefined;

/** CEL over `state`. The function gives nothing if the expression reads a key that is not there. */
export function compileExpression(source: string, gives: 'bool' | 'list'): (state: JsonObject) => Json | undefined {
  const key = `${gives} ${source}`;
  const program = (): Program => {
    let found = parsed.get(key);
    if (!found) parsed.set(key, (found = parse(source, gives)));
    return found;
  };
  program();
  return (state) => {
    const evaluate = program();
    try {
      const outcome = withinCpuBudget(BUDGET_MS, () => evaluate(state));
      if (!outcome) throw new Error(`it takes more than ${BUDGET_MS} ms`);
      return JSON.parse(outcome.result ?? 'null') as Json;
    } catch (error) {
      if ((error as { code?: string }).code === 'no_such_key') return undefined;
      throw new KeelsonError('expression_failed', `The expression "${source}" failed: ${firstLine(error)}`);
    }
  };
}

function parse(source: string, gives: string): Program {
  environment ??= createEnvironment();
  const { valid, type = '', error } = environment.check(source);
  if (!valid)
    throw new KeelsonError(
      'invalid_expression',
      `This is not a valid CEL expression over "state": ${firstLine(error)}`,
    );
  if (type !== 'dyn' && !type.startsWith(gives))
    throw new KeelsonError('invalid_expression', `The expression must give a ${gives}, and gives a ${type}.`);
  const evaluate = environment.parse(source);
  evaluate.check();
  const meter = new ExpressionMeter(evaluate.ast);
  return (state) => {
    meter.reset();
    return JSON.stringify(evaluate({ state }), (key, value: unknown) => {
      meter.count(key);
      meter.count(value);
      // CEL's integers are bigints.
      return typeof value === 'bigint' ? Number(value) : value;
    });
  };
}

function createEnvironment(): Cel.Environment {
  const { Environment } = createRequire(import.meta.url)('@marcbachmann/cel-js') as typeof Cel;
  const cel = new Environment({ homogeneousAggregateLiterals: false, enableOptionalTypes: true, limits: LIMITS });
  // JSON's numbers are all doubles and `1` is an int, so in plain CEL `state.count + 1` would be an error.
  for (const [symbol, apply] of Object.entries(ARITHMETIC)) {
    const mixed = (a: number | bigint, b: number | bigint): number => apply(Number(a), Number(b));
    cel.registerOperator(`double ${symbol} int: double`, mixed).registerOperator(`int ${symbol} double: double`, mixed);
  }
  return cel.registerVariable('state', 'map');
}

function firstLine(error: unknown): string {
  return messageOf(error).split('\n')[0] ?? '';
}
