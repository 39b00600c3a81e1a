import { type Json, parseIfJson } from '#core';

/** Deeper values could not be written to the log. */
export const MAX_RESULT_DEPTH = 256;

const STRING_OR_LONG_INTEGER = /"[^"\\]*(?:\\.[^"\\]*)*"|(?<![\d.eE+-])-?\d{16,}(?![\d.eE])/g;

/** A number where that is exact, and else its digits. */
export function exactInteger(digits: string | bigint): number | string {
  return Number.isSafeInteger(Number(digits)) ? Number(digits) : String(digits);
}

/**
 * `JSON.parse` rounds a 64-bit id to another id, so here an integer that a number cannot hold becomes text. What is not
 * JSON, or is past its bounds, stays text as a whole.
 */
export function parseExactJson(text: string): Json {
  const value = parseIfJson(text, MAX_RESULT_DEPTH);
  if (value === undefined) return text;
  if (!/\d{16}/.test(text)) return value;
  const quoted = text.replaceAll(STRING_OR_LONG_INTEGER, (token) =>
    token.startsWith('"') ? token : JSON.stringify(exactInteger(token)),
  );
  return JSON.parse(quoted) as Json;
}
