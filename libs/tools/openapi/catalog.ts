import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { hasCode, type JsonObject, KeelsonError, messageOf, type OpenApiEntry, renderJson } from '#core';
import { runOffThread } from '#platform/off-thread';
import type { ToolEnvironment } from '../environment.ts';
import { resolveHeaders } from '../headers.ts';
import { assertSuccess, httpUrl, type OutboundResponse, sendRequest } from '../request.ts';
import type readDocument from './document-reader.ts';
import type { ReadingJob } from './document-reader.ts';
import type { Fetched } from './documents.ts';
import type { BrokenOperation, Operation, SecurityDefaults } from './operation.ts';

export interface Catalog {
  operations: (Operation | BrokenOperation)[];
  security: SecurityDefaults;
  /** Where the document came from, after redirects. */
  url: string | undefined;
  chars: number;
  /** Of the document, unless it refers to others, which may change on their own. */
  digest: string | undefined;
}

const MAX_BYTES = 32 * 2 ** 20;
const MAX_DOCUMENTS = 200;
const FETCHES_AT_ONCE = 8;
const LOAD_MS = 60_000;
const FRESH_MS = 600_000;
const RETRY_MS = 30_000;
const SLICE_CHARS = 200_000;
const NOBODY = { userId: '', claims: {} };

/** A stale catalog serves while the next one loads, and for as long as that fails. */
const catalogs = new LRUCache<string, Catalog, (previous: Catalog | undefined) => Promise<Catalog>>({
  max: 500,
  maxSize: 4 * MAX_BYTES,
  sizeCalculation: ({ chars }) => chars,
  ttl: FRESH_MS,
  allowStale: true,
  ignoreFetchAbort: true,
  fetchMethod: (_key, previous, { context: load, options }) =>
    load(previous).catch((error: unknown) => {
      if (!previous) throw error;
      options.ttl = RETRY_MS;
      return previous;
    }),
});
const inlineDigests = new WeakMap<OpenApiEntry | JsonObject, string>();

/** The operations of an entry's document, read once and then kept for its tenant. Saving checks for a new one. */
export async function catalogOf(
  entry: OpenApiEntry,
  environment: ToolEnvironment,
  isSaving: boolean,
): Promise<Catalog> {
  const { id, grants } = environment.tenant;
  const holder = typeof entry.spec === 'object' ? entry.spec : entry;
  let source = entry.specUrl ?? inlineDigests.get(holder);
  let bytes: Buffer | undefined;
  if (source === undefined) inlineDigests.set(holder, (source = await digestOf((bytes = await inlineBytes(entry)))));
  const key = JSON.stringify([id, grants.egress, source, entry.specHeaders]);
  return await catalogs.forceFetch(key, {
    forceRefresh: isSaving,
    allowStale: !isSaving,
    context: (previous) => loadCatalog(entry, environment, previous, bytes),
  });
}

export function forgetCatalogs(tenant: string): void {
  const owned = [...catalogs.keys()].filter((key) => (JSON.parse(key) as unknown[])[0] === tenant);
  for (const key of owned) catalogs.delete(key);
}

/** In a turn of its own, since the one before has just parsed the document. */
async function inlineBytes({ spec = '' }: OpenApiEntry): Promise<Buffer> {
  await sleep(1);
  return Buffer.from(renderJson(spec));
}

async function digestOf(bytes: Uint8Array): Promise<string> {
  return Buffer.from(await crypto.subtle.digest('SHA-256', bytes as Uint8Array<ArrayBuffer>)).toString('hex');
}

async function loadCatalog(
  entry: OpenApiEntry,
  environment: ToolEnvironment,
  previous?: Catalog,
  inline?: Buffer,
): Promise<Catalog> {
  const signal = AbortSignal.timeout(LOAD_MS);
  try {
    const download = await downloader(entry, environment, signal);
    const response = entry.specUrl === undefined ? undefined : await download(entry.specUrl);
    const bytes = response?.body ?? inline ?? (await inlineBytes(entry));
    const digest = await digestOf(bytes);
    if (previous?.digest === digest) return previous;
    const job: ReadingJob = { bytes, url: response?.url.href, fetched: new Map() };
    const options = { tenantId: environment.tenant.id, timeoutMs: LOAD_MS, signal };
    for (;;) {
      const reading = await runOffThread<typeof readDocument>('#tools/openapi/document-reader', job, options);
      if ('missing' in reading) {
        await fetchMissing(reading.missing, job.fetched, download);
        continue;
      }
      const parsed = await parseInSlices(reading.operations);
      return { ...parsed, security: reading.security, url: job.url, digest: job.fetched.size > 0 ? undefined : digest };
    }
  } catch (error) {
    if (signal.aborted) throw new KeelsonError('unreachable', `The document did not load within ${LOAD_MS / 1000} s.`);
    const isUnusable = ['tool_error', 'response_too_large', 'out_of_memory'].some((code) => hasCode(error, code));
    throw isUnusable
      ? new KeelsonError('invalid_openapi', `The document cannot be loaded: ${messageOf(error)}`)
      : error;
  }
}

type Download = (url: string) => Promise<OutboundResponse>;

async function downloader(entry: OpenApiEntry, environment: ToolEnvironment, signal: AbortSignal): Promise<Download> {
  const credentials = await resolveHeaders(entry.specHeaders, environment.secrets, { ...NOBODY });
  const home = entry.specUrl === undefined ? undefined : httpUrl(entry.specUrl).origin;
  let bytesLeft = MAX_BYTES;
  return async (url) => {
    const headers = httpUrl(url).origin === home ? credentials : {};
    const response = await sendRequest(environment.egress, {
      method: 'GET',
      url,
      headers,
      signal,
      maxBytes: bytesLeft,
    });
    bytesLeft -= response.body.length;
    assertSuccess(response, true, Object.values(headers));
    return response;
  };
}

/** A reference that cannot be had spoils only the operations that use it, unless another try could help. */
async function fetchMissing(missing: string[], fetched: Map<string, Fetched>, download: Download): Promise<void> {
  if (fetched.size + missing.length > MAX_DOCUMENTS) {
    throw new KeelsonError('invalid_openapi', `The document refers to more than ${MAX_DOCUMENTS} others. Bundle it.`);
  }
  const fetchOne = async (address: string): Promise<Fetched> => {
    try {
      const { body, url } = await download(address);
      return { text: new TextDecoder().decode(body), url: url.href };
    } catch (error) {
      if (!(error instanceof KeelsonError) || error.code === 'unreachable') throw error;
      return { problem: error.message };
    }
  };
  for (let i = 0; i < missing.length; i += FETCHES_AT_ONCE) {
    const batch = missing.slice(i, i + FETCHES_AT_ONCE);
    await Promise.all(batch.map(async (address) => fetched.set(address, await fetchOne(address))));
  }
}

async function parseInSlices(texts: string[]): Promise<Pick<Catalog, 'operations' | 'chars'>> {
  const operations: Catalog['operations'] = [];
  let [chars, sliceEnd] = [0, SLICE_CHARS];
  for (const text of texts) {
    operations.push(JSON.parse(text) as Operation | BrokenOperation);
    chars += text.length;
    if (chars > sliceEnd) sliceEnd = await nextTurn(chars + SLICE_CHARS);
  }
  return { operations, chars };
}
