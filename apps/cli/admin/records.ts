import type { Listing } from '#client/connection';
import type { WireEvent } from '#core';
import { Transcript } from '../chat/transcript.ts';
import type { ClientFlags } from '../connect.ts';
import { type Columns, print, printFields, printJson, printTable, tell } from '../output.ts';

export interface ListFlags extends ClientFlags {
  limit: number;
}

const LARGEST_PAGE = 1000;

/** As JSON, a list is an array of the API's own items. */
export async function showList<Row>(
  { limit, json }: ListFlags,
  list: (page: { limit: number }) => Listing<Row>,
  columns: Columns<Row>,
): Promise<void> {
  const rows: Row[] = [];
  // One more than is shown tells whether there are more.
  for await (const row of list({ limit: Math.min(limit + 1, LARGEST_PAGE) })) if (rows.push(row) > limit) break;
  const hasMore = rows.splice(limit).length > 0;
  if (json) printJson(rows);
  else if (rows.length > 0) printTable(rows, columns);
  else tell('There are none.', 'dim');
  if (hasMore) tell(`These are the first ${limit}. For more, raise --limit.`, 'dim');
}

/** Stops when nobody reads any more. */
export async function showEvents({ json }: ClientFlags, events: AsyncIterable<WireEvent>): Promise<void> {
  const transcript = new Transcript({ speech: process.stdout, notes: process.stdout });
  for await (const event of events) {
    if (json) print(JSON.stringify(event));
    else transcript.show(event);
    if (!process.stdout.writable) return;
  }
}

export function showRecord({ json }: ClientFlags, record: object, readable: object = {}): void {
  if (json) printJson(record);
  else printFields({ ...record, ...readable });
}

/** The key is all that goes to standard output, so that `KEY=$(keelson keys create)` works. */
export function showKey({ json }: ClientFlags, issued: { apiKey: string }, note: string): void {
  if (json) return printJson(issued);
  tell(`${note} Keep the key, which cannot be shown again.`);
  print(issued.apiKey);
}

export function showDone({ json }: ClientFlags, result: object, sentence: string): void {
  if (json) printJson(result);
  else print(sentence);
}

export function dollars(cost: number | null | undefined): string | undefined {
  return typeof cost === 'number' ? `$${cost.toFixed(4)}` : undefined;
}
