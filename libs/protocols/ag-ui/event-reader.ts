import { omitOptionalNulls } from '@ag-ui/core';
import { EventSchema } from '@ag-ui/core/schemas';
import { isDeeperThan, isJsonObject, JsonMeter, type JsonObject, KeelsonError, parseWith } from '#core';
import type { AgUiEvent } from './events.ts';
import { RULES } from './verifier.ts';

const MAX_DEPTH = 64;

/** Before 1.0 reasoning was "thinking", and had no ids. */
const RETIRED = new Map<unknown, JsonObject>([
  ['THINKING_START', { type: 'REASONING_START' }],
  ['THINKING_END', { type: 'REASONING_END' }],
  ['THINKING_TEXT_MESSAGE_START', { type: 'REASONING_MESSAGE_START', role: 'reasoning' }],
  ['THINKING_TEXT_MESSAGE_CONTENT', { type: 'REASONING_MESSAGE_CONTENT' }],
  ['THINKING_TEXT_MESSAGE_END', { type: 'REASONING_MESSAGE_END' }],
]);

/** Throws `invalid_stream` unless the value is an event of 1.0. */
export function parseEvent(value: unknown): AgUiEvent {
  if (isDeeperThan(value, MAX_DEPTH))
    throw new KeelsonError('invalid_stream', `An event may be nested ${MAX_DEPTH} deep.`);
  return parseWith(EventSchema, omitOptionalNulls(value, 'Event'), 'invalid_stream') as AgUiEvent;
}

/** Reads the events of one stream as servers in the field write them. */
export class EventReader {
  private readonly thinking = { span: '', message: '' };

  /** Gives nothing for a type from a later version. */
  read(data: string): AgUiEvent | undefined {
    const value = decode(data);
    const renamed = RETIRED.get(value.type);
    // Nothing here reads the timestamp, which some servers send as text.
    const timestamp = Number.isSafeInteger(value.timestamp) ? value.timestamp : undefined;
    const event: Record<string, unknown> = { ...value, timestamp, ...renamed };
    if (renamed) {
      const level = (event.type as string).includes('MESSAGE') ? 'message' : 'span';
      if ((event.type as string).endsWith('START')) this.thinking[level] = crypto.randomUUID();
      event.messageId = this.thinking[level];
    }
    return typeof event.type === 'string' && !Object.hasOwn(RULES, event.type) ? undefined : parseEvent(event);
  }
}

function decode(data: string): JsonObject {
  let value: unknown;
  try {
    new JsonMeter(Infinity).add(data);
    value = JSON.parse(data);
  } catch (cause) {
    const problem = cause instanceof KeelsonError ? `is too large. ${cause.message}` : 'is not valid JSON.';
    throw new KeelsonError('invalid_stream', `An event ${problem}`, { cause });
  }
  if (isJsonObject(value)) return value;
  throw new KeelsonError('invalid_stream', 'An event must be a JSON object.');
}
