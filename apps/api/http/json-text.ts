import { setTimeout as sleep } from 'node:timers/promises';
import { JsonMeter, KeelsonError, messageOf, parseWith } from '#core';
import type { z } from 'zod';
import { SMALL_BYTES } from './body-room.ts';

const UTF8 = new TextDecoder('utf-8', { fatal: true });
const MAX_FAULTS = 1000;
/** A quote inside a string has a backslash before it. */
const PROTOTYPE_KEY = /(?<!\\)"__proto__"\s*:/;

/** A request's body or a socket's frame. A small one is read at once. */
export function readJson<Value>(schema: z.ZodType<Value>, bytes: Uint8Array, maxDepth: number): Value | Promise<Value> {
  if (bytes.length > SMALL_BYTES) return readInTurns(schema, bytes, maxDepth);
  const { values } = new JsonMeter(maxDepth).add(bytes);
  return validate(schema, parse(decode(bytes)), values);
}

let lastLarge: Promise<unknown> = Promise.resolve();

/**
 * Each stage may take tens of milliseconds, so other requests get a turn after each. Large ones
 * follow one another, or all that came at once would be in the heap at once.
 */
function readInTurns<Value>(schema: z.ZodType<Value>, bytes: Uint8Array, maxDepth: number): Promise<Value> {
  const reading = lastLarge.then(async () => {
    const { values } = await sleep(1, new JsonMeter(maxDepth).add(bytes));
    const text = await sleep(1, decode(bytes));
    const input = await sleep(1, parse(text));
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

function decode(bytes: Uint8Array): string {
  try {
    return UTF8.decode(bytes);
  } catch (error) {
    throw invalid(messageOf(error));
  }
}

function parse(text: string): unknown {
  // Validation would drop this key without a word.
  if (PROTOTYPE_KEY.test(text)) throw invalid('the key "__proto__" is not allowed.');
  try {
    return JSON.parse(text);
  } catch (error) {
    // The parser quotes the text around the fault, which may be a credential that lacks its quotes.
    throw invalid(messageOf(error).replace(/, (\.{3})?".*/s, '.'));
  }
}

function invalid(cause: string): KeelsonError {
  return new KeelsonError('invalid_json', `This is not valid JSON in UTF-8: ${cause}`);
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
