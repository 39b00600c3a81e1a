import { isJsonObject, type Json, type JsonObject, valueAt } from '#core';
import { parseJson } from '../json-text.ts';

/** Where an event's text is. Only neighbours of one `block` are joined. */
interface Token {
  block: string;
  holder: JsonObject;
  field: string;
}

/** Finds the text of an event that says nothing else, or only what the next of its kind says again. */
export type TokenFinder = (event: JsonObject) => Token | undefined;

const BOUNDARY = /(?<=\n\r?\n)/;
const EVENT = /^((?:event: \w+\r?\n)?data: )(\{.*)\r?\n\r?\n$/;
const ANTHROPIC_FIELDS = new Map<Json | undefined, string>([
  ['text_delta', 'text'],
  ['thinking_delta', 'thinking'],
  ['input_json_delta', 'partial_json'],
]);

export const anthropicToken: TokenFinder = ({ type, index, delta }) => {
  if (type !== 'content_block_delta' || typeof index !== 'number' || !isJsonObject(delta)) return undefined;
  const field = ANTHROPIC_FIELDS.get(delta.type);
  return field && hasOnly(delta, ['type', field]) ? { block: `${field} ${index}`, holder: delta, field } : undefined;
};

export const geminiToken: TokenFinder = (event) => {
  const { candidates } = event;
  const candidate = Array.isArray(candidates) && candidates.length === 1 ? candidates[0] : undefined;
  if (!hasOnly(event, ['candidates', 'usageMetadata', 'modelVersion', 'responseId', 'createTime'])) return undefined;
  if (!hasOnly(candidate, ['content', 'index'])) return undefined;
  const parts = valueAt(candidate, ['content', 'parts']);
  const part = Array.isArray(parts) && parts.length === 1 ? parts[0] : undefined;
  if (!hasOnly(part, ['text', 'thought'])) return undefined;
  // The counts are totals so far, so a later event's stand for an earlier one's.
  return { block: `${part.thought === true} ${'usageMetadata' in event}`, holder: part, field: 'text' };
};

function hasOnly(value: Json | undefined, keys: readonly string[]): value is JsonObject {
  return isJsonObject(value) && Object.keys(value).every((key) => keys.includes(key));
}

/**
 * Makes one event of the tokens that came in one read. The SDK checks each event against a schema and passes it through
 * five streams, and it is a busy process that finds many in a read. All else stays as it came, byte for byte.
 */
export function joinTokens(read: Buffer, tokenOf: TokenFinder): Buffer {
  // The read may begin and end inside a character, so it is cut as bytes.
  const [first = '', ...events] = read.toString('latin1').split(BOUNDARY);
  if (events.length < 2) return read;
  const pieces = [first];
  let last: { block: string; text: string; rewrite?: () => string } | undefined;
  const settle = (): void => {
    if (last?.rewrite) pieces[pieces.length - 1] = last.rewrite();
  };
  for (const raw of events) {
    const [, opening, json] = EVENT.exec(raw) ?? [];
    const event = json && parseJson(Buffer.from(json, 'latin1').toString());
    const token = isJsonObject(event) ? tokenOf(event) : undefined;
    const text = token?.holder[token.field];
    if (token && typeof text === 'string' && token.block === last?.block) {
      token.holder[token.field] = last.text += text;
      last.rewrite = (): string => Buffer.from(`${opening}${JSON.stringify(event)}\n\n`).toString('latin1');
    } else {
      settle();
      pieces.push(raw);
      last = token && typeof text === 'string' ? { block: token.block, text } : undefined;
    }
  }
  settle();
  return pieces.length > events.length ? read : Buffer.from(pieces.join(''), 'latin1');
}
