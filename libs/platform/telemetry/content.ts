import type { Content, Json, Part } from '#core';

// Spans wait in memory and leave in batches, and collectors refuse large ones, so captured content is cut to size.
const MAX_VALUE_CHARS = 8000;
const MAX_PARTS = 32;
const MAX_PROMPT_CHARS = 32_000;

const ROLES = { user: 'user', model: 'assistant', function: 'tool' };

export function contentOf(value: Json): string {
  return JSON.stringify(bounded(value));
}

/** The latest messages, in the conventions' form. */
export function messagesOf(messages: readonly Content[]): string {
  const kept: string[] = [];
  for (let index = messages.length - 1, chars = 0; index >= 0 && chars < MAX_PROMPT_CHARS; index--) {
    const { role, parts } = messages[index]!;
    kept.push(JSON.stringify({ role: ROLES[role], parts: partsOf(parts) }));
    chars += kept.at(-1)!.length;
  }
  return `[${kept.reverse().join(',')}]`;
}

export function partsOf(parts: readonly Part[]): object[] {
  return parts.slice(0, MAX_PARTS).map(partOf);
}

/** Neither a file's bytes nor a provider's signatures. */
function partOf(part: Part): object {
  if ('text' in part) return { type: 'text', content: cut(part.text) };
  if ('reasoning' in part) return { type: 'reasoning', content: cut(part.reasoning.text) };
  if ('data' in part) return { type: 'text', content: cut(JSON.stringify(part.data)) };
  if ('inlineData' in part) return { type: 'attachment', mime_type: part.inlineData.mimeType };
  if ('fileData' in part) return { type: 'attachment', name: part.fileData.artifact };
  if ('functionCall' in part || 'providerCall' in part) {
    const { id, name, args } = 'functionCall' in part ? part.functionCall : part.providerCall;
    return { type: 'tool_call', id, name, arguments: bounded(args) };
  }
  const { id, response } = 'functionResponse' in part ? part.functionResponse : part.providerResult;
  return { type: 'tool_call_response', id, response: bounded(response) };
}

/** A value that is too large becomes the start of its text, so that what holds it is still JSON. */
function bounded(value: Json): Json {
  const text = JSON.stringify(value);
  return text.length > MAX_VALUE_CHARS ? cut(text) : value;
}

function cut(text: string): string {
  return text.length > MAX_VALUE_CHARS ? `${text.slice(0, MAX_VALUE_CHARS).toWellFormed()}…` : text;
}
