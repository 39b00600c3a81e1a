import { readFileSync } from 'node:fs';
import type { z } from 'zod';

// For files that people write by hand. Parsers and schemas say what they expected; these say what to change.

/** What comes along with text that is copied from a page, a chat or a word processor. */
const PASTED: [RegExp, string][] = [
  [/^\s*```/, 'Remove the lines of ``` around the text.'],
  [/[^\P{Zs} ]|[\u200B\uFEFF]/u, 'This line has a no-break or invisible space. Type a plain one in its place.'],
  [/[=:,[{]\s*[“”‘’„]|^\s*[“”‘’„]/, 'This line has curly quotes. Use straight ones.'],
];

/** Every line ends in a line feed. Throws if the file is not UTF-8. */
export function readTypedFile(file: string): string {
  return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file)).replaceAll(/\r\n?/g, '\n');
}

/** For a line, counted from 1, that was refused for a reason that is hard to see. */
export function pastedProblem(text: string, line: number): string | undefined {
  const written = text.split('\n', line)[line - 1] ?? '';
  return PASTED.find(([pattern]) => pattern.test(written))?.[1];
}

/** The issue must come from a parse with `reportInput`. The input itself is never shown, since it may be a key. */
export function problemOf(issue: z.core.$ZodIssue): string {
  const { code, message, input } = issue;
  if (input === null || (input === '' && code === 'too_small')) return 'It is empty. Give it a value, or remove it.';
  if (code !== 'invalid_type') return message.replace(/^Invalid discriminator value\. Expected/, 'Use one of');
  if (input === undefined) return 'It is required.';
  if (issue.expected === 'string') return `${message}. If it is meant as text, put it in quotes.`;
  if (typeof input !== 'string' || !['number', 'boolean'].includes(issue.expected)) return message;
  return `${message}. Write ${issue.expected === 'boolean' ? 'true or false' : 'a plain number'}, without quotes.`;
}
