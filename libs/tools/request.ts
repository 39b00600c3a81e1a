import { MIMEType } from 'node:util';
import { fetch, type Response } from 'undici';
import { type Json, KeelsonError } from '#core';
import { type Egress, keelsonCause } from '#platform/egress';
import { parseExactJson } from './exact-json.ts';
import { redact } from './redaction.ts';

export interface OutboundRequest {
  method: string;
  url: string | URL;
  /** Sent to the origin of `url` only, never along a redirect to another. */
  headers?: Record<string, string>;
  body?: string | Uint8Array;
  signal: AbortSignal;
  /** Of the body after decompression. More is `response_too_large`. */
  maxBytes: number;
  /** May throw to refuse a redirect. */
  beforeRedirect?(url: URL): void;
}

export interface OutboundResponse {
  /** After redirects. */
  url: URL;
  status: number;
  headers: Response['headers'];
  body: Buffer;
}

const MAX_REDIRECTS = 5;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
/** The server turned the request away, and a later one may succeed. */
const TURNED_AWAY = new Set([408, 429, 503]);
/** A gateway lost track of the server behind it. */
const LOST_BY_GATEWAY = new Set([502, 504]);
const ERROR_BODY_CHARS = 2000;

/**
 * What the failure of a request through the guard means. The guard reports every failure to connect (`egress_denied`,
 * `unreachable`), so anything else happened after dispatch: `outcome_unknown`, or `unreachable` for a mere read.
 */
export function requestFailure(error: unknown, host: string, isRead = false): KeelsonError {
  const { cause } = error as { cause?: NodeJS.ErrnoException };
  // Fetch keeps clear of the ports of other protocols, such as mail.
  if (cause?.message === 'bad port') return new KeelsonError('egress_denied', `${host} is not a port for HTTP.`);
  return keelsonCause(error) ?? cutOff(`The connection to ${host} broke (${cause?.code ?? 'no answer'}).`, isRead);
}

function cutOff(what: string, isRead: boolean): KeelsonError {
  return isRead
    ? new KeelsonError('unreachable', what)
    : new KeelsonError('outcome_unknown', `${what} The request may have been acted on.`);
}

/** Follows redirects and reads the whole body. Any status is a response; an abort throws the signal's reason. */
export async function sendRequest(egress: Egress, request: OutboundRequest): Promise<OutboundResponse> {
  const { signal } = request;
  const { dispatcher } = egress;
  let { method, headers, body } = request;
  let url = httpUrl(request.url);
  const isRead = /^(GET|HEAD)$/i.test(method);
  let mayHaveActed = false;
  try {
    for (let redirects = 0; ; redirects++) {
      const response = await fetch(url, { method, headers, body, signal, dispatcher, redirect: 'manual' });
      const { status } = response;
      const location = REDIRECTS.has(status) ? response.headers.get('location') : null;
      if (location === null) return { url, status, headers: response.headers, body: await readBody(response, request) };
      await response.body?.cancel();
      // Only 307 and 308 say that the request has yet to be acted on.
      if (status < 307 && !isRead) [mayHaveActed, method, body] = [true, 'GET', undefined];
      if (redirects === MAX_REDIRECTS) throw new KeelsonError('tool_error', `${url.host} redirects too many times.`);
      const next = httpUrl(location, url);
      request.beforeRedirect?.(next);
      if (next.origin !== url.origin) headers = publicHeaders(headers);
      url = next;
    }
  } catch (error) {
    signal.throwIfAborted();
    const failure = requestFailure(error, url.host, isRead);
    throw mayHaveActed && failure.code !== 'outcome_unknown' ? cutOff(failure.message, false) : failure;
  }
}

export function httpUrl(text: string | URL, base?: URL): URL {
  const url = URL.parse(String(text), base?.href);
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return url;
  throw new KeelsonError('invalid_url', 'Use an http:// or https:// URL, with no user or password in it.');
}

function publicHeaders(headers: Record<string, string> = {}): Record<string, string> {
  return Object.fromEntries(
    Object.entries(headers).filter(([name]) => /^(accept|content-type|user-agent)$/i.test(name)),
  );
}

async function readBody(response: Response, { maxBytes }: OutboundRequest): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
    size += chunk.length;
    if (size > maxBytes) {
      const message = `The server answered ${response.status}, but with more than the limit of ${maxBytes} bytes.`;
      throw new KeelsonError('response_too_large', message);
    }
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

export function mediaTypeOf({ headers }: OutboundResponse): MIMEType | undefined {
  try {
    return new MIMEType(headers.get('content-type') ?? '');
  } catch {
    return undefined;
  }
}

export function textOfBody(response: OutboundResponse): string {
  try {
    return new TextDecoder(mediaTypeOf(response)?.params.get('charset') ?? undefined).decode(response.body);
  } catch {
    // A misspelt charset must not make a call that succeeded look like one that failed.
    return response.body.toString();
  }
}

/** The body as JSON where it is that, and else as text. */
export function bodyOf(response: OutboundResponse): Json {
  const type = mediaTypeOf(response);
  const text = textOfBody(response);
  return type && !type.subtype.endsWith('json') ? text : parseExactJson(text);
}

/**
 * Throws unless the status is 2xx: `unreachable` where another try could help, `outcome_unknown`, or `tool_error`.
 * The message quotes the body, less the `credentials` that were sent.
 */
export function assertSuccess(response: OutboundResponse, isRead = false, credentials: string[] = []): void {
  const { status, url } = response;
  if (status >= 200 && status < 300) return;
  const quote = redact(textOfBody(response), credentials).slice(0, ERROR_BODY_CHARS);
  const message = `${url.host} answered ${status}. ${quote}`.trim();
  if (LOST_BY_GATEWAY.has(status)) throw cutOff(message, isRead);
  throw new KeelsonError(TURNED_AWAY.has(status) ? 'unreachable' : 'tool_error', message, { details: { status } });
}
