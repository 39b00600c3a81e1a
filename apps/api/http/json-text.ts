import { setTimeout as sleep } from 'node:timers/promises';
import { KeelsonError, messageOf, parseWith } from '#core';
import type { z } from 'zod';

const UTF8 = new TextDecoder('utf-8', { fatal: true });
const [QUOTE, BACKSLASH, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT, COMMA, COLON] = Buffer.from('"\\[]{},:');

// Parsing and validating hold up every other request, and their cost follows these counts more than the bytes.
const MAX_VALUES = 1_000_000;
const MAX_KEYS = 50_000;
const MAX_FAULTS = 1000;

/** A request's body or a socket's frame. */
export function readJson<Value>(schema: z.ZodType<Value>, bytes: Uint8Array, maxDepth: number): Value {
  const values = countValues(bytes, maxDepth);
  return validate(schema, decode(bytes), values);
}

let lastLarge: Promise<unknown> = Promise.resolve();

/**
 * The same for a large one. Each stage may take 100 ms or more, so other requests get a turn after each. Large ones
 * follow one another, or all that came at once would be in the heap at once.
 */
export function readJsonInTurns<Value>(schema: z.ZodType<Value>, bytes: Uint8Array, maxDepth: number): Promise<Value> {
  const reading = lastLarge.then(async () => {
    const values = await sleep(1, countValues(bytes, maxDepth));
    const input = await sleep(1, decode(bytes));
    return await sleep(1, validate(schema, input, values));
  });
  lastLarge = reading.then(
    () => {},
    () => {},
  );
  return reading;
}

function validate<Value>(schema: z.ZodType<Value>, input: unknown, values: number): Value {
  const checked = values > MAX_FAULTS ? parseUpToMaxFaults(schema, input) : undefined;
  return checked && !checked.error ? checked.data : parseWith(schema, input);
}

function decode(bytes: Uint8Array): unknown {
  try {
    const text = UTF8.decode(bytes);
    return JSON.parse(text, text.includes('"__proto__"') ? refusePrototypeKey : undefined);
  } catch (error) {
    // The parser quotes the text around the fault, which may be a credential that lacks its quotes.
    const cause = messageOf(error).replace(/, (\.{3})?".*/s, '.');
    throw new KeelsonError('invalid_json', `This is not valid JSON in UTF-8: ${cause}`);
  }
}

/** Before parsing, which would build all of it first. */
function countValues(bytes: Uint8Array, maxDepth: number): number {
  const keysAtDepth = [0];
  let depth = 0;
  let values = 0;
  let isInString = false;
  for (let i = 0; i < bytes.length; i++) {
    const byte = bytes[i];
    if (byte === QUOTE) isInString = !isInString;
    else if (isInString) i += Number(byte === BACKSLASH);
    else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) depth = Math.max(0, depth - 1);
    else if (byte === COLON && ++keysAtDepth[depth]! > MAX_KEYS)
      throw new KeelsonError('too_large', `A JSON object may have ${MAX_KEYS} keys.`);
    else if (byte === COMMA || byte === OPEN_LIST || byte === OPEN_OBJECT) {
      if (byte !== COMMA) keysAtDepth[++depth] = 0;
      if (depth > maxDepth) throw new KeelsonError('too_deep', `JSON may be nested ${maxDepth} deep.`);
      if (++values > MAX_VALUES) throw new KeelsonError('too_large', `JSON may have ${MAX_VALUES} values.`);
    }
  }
  return values;
}

/** zod describes every fault, however many there are, and can be stopped only from the function that words them. */
function parseUpToMaxFaults<Value>(schema: z.ZodType<Value>, input: unknown): z.ZodSafeParseResult<Value> {
  let faults = 0;
  const count = (): undefined => {
    if (++faults <= MAX_FAULTS) return;
    throw new KeelsonError(
      'invalid_request',
      'The request has too many faults to list. Send a part of it to see them.',
    );
  };
  return schema.safeParse(input, { error: count });
}

/** Validation would drop this key without a word. */
function refusePrototypeKey(key: string, value: unknown): unknown {
  if (key === '__proto__') throw new SyntaxError('the key "__proto__" is not allowed.');
  return value;
}
