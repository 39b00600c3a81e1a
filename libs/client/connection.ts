import type { Page } from '#core';
import { KeelsonError } from '#core/errors';
import { failureOf, parseOrNothing, unreachable } from './errors.ts';
import { isOutage, isThrottled, Patience } from './patience.ts';

export type Transport = 'sse' | 'websocket';

export interface ClientOptions {
  /** The server's address, without `/api/v1`. */
  url: string;
  /** A key or a token. A function is asked before each request and each reconnection, so it can refresh a token. */
  apiKey?: string | (() => string | Promise<string>);
  /** How long to keep trying while the server is away or busy. Default 30,000; 0 never retries. */
  retryMs?: number;
  /** A stream that is silent for this long, heartbeats included, is opened anew. Default 60,000. */
  silenceMs?: number;
  /** How runs are streamed. Default: `sse`. */
  transport?: Transport;
  fetch?: (url: string, request: RequestInit) => Promise<Response>;
}

/** The last parameter of every method. */
export interface RequestOptions {
  /** Ends the request, and any wait for another attempt. It never cancels a run. */
  signal?: AbortSignal;
}

export interface Sending extends RequestOptions {
  /** Fields that are `undefined` are left out, and a list is joined with commas. */
  query?: object;
  /** Sent as JSON, but for a `Blob`, which goes as it is under its own type. */
  body?: unknown;
  headers?: Record<string, string>;
  /** Whether it may be sent again when its reply was lost. Default: true of GET and PUT. */
  isRepeatable?: boolean;
}

/** `await` it for one page, or `for await` over it for the items of that page and all that follow. */
export type Listing<Item> = Promise<Page<Item>> & AsyncIterable<Item>;

/** Escapes each value as one step of the path: path`/sessions/${id}`. */
export function path(texts: TemplateStringsArray, ...values: (string | number)[]): string {
  // A URL resolves these away however they are escaped, and the request would reach another route.
  const lost = values.find((value) => /^\.{0,2}$/.test(String(value)));
  if (lost !== undefined) throw new KeelsonError('invalid_request', `"${lost}" cannot be an id or a name.`);
  return String.raw(texts, ...values.map((value) => encodeURIComponent(value)));
}

const FIRST_ATTEMPTS = 3;

/** What all resources share: the address, the credential and the rules for trying again. */
export class Connection {
  readonly base: string;
  readonly retryMs: number;
  readonly silenceMs: number;
  readonly transport: Transport;
  readonly #apiKey: ClientOptions['apiKey'];
  readonly #fetch: ClientOptions['fetch'];
  /** Until then, a failure more likely means a wrong address than a restart, and is told after a few attempts. */
  #wasReached = false;

  constructor({ url, apiKey, retryMs = 30_000, silenceMs = 60_000, transport = 'sse', fetch }: ClientOptions) {
    const base = URL.canParse(url.trim()) && new URL(url.trim());
    if (!base || !/^https?:$/.test(base.protocol) || base.username || base.password)
      throw new KeelsonError(
        'invalid_url',
        "Give the server's address as http://HOST:PORT or https://HOST, with no password in it.",
      );
    this.base = `${base.origin}${base.pathname.replace(/\/$/, '').replace(/\/api\/v1$/, '')}/api/v1`;
    this.retryMs = retryMs;
    this.silenceMs = silenceMs;
    this.transport = transport;
    this.#apiKey = typeof apiKey === 'string' ? sendable(apiKey) : apiKey;
    this.#fetch = fetch;
  }

  get<Reply>(route: string, sending?: Sending): Promise<Reply> {
    return this.#json('GET', route, sending);
  }

  post<Reply>(route: string, body: unknown, sending?: Sending): Promise<Reply> {
    return this.#json('POST', route, { ...sending, body });
  }

  put<Reply>(route: string, body: unknown, sending?: Sending): Promise<Reply> {
    return this.#json('PUT', route, { ...sending, body });
  }

  patch<Reply>(route: string, body: unknown, sending?: Sending): Promise<Reply> {
    return this.#json('PATCH', route, { ...sending, body });
  }

  delete<Reply = void>(route: string, sending?: Sending): Promise<Reply> {
    return this.#json('DELETE', route, sending);
  }

  list<Item>(route: string, query: object = {}, options?: RequestOptions): Listing<Item> {
    const read = (more?: object): Promise<Page<Item>> => this.get(route, { ...options, query: { ...query, ...more } });
    const first = read();
    return Object.assign(first, {
      async *[Symbol.asyncIterator](): AsyncGenerator<Item, void, void> {
        for (let page = await first; ; page = await read({ cursor: page.nextCursor })) {
          yield* page.items;
          if (page.nextCursor === null) return;
        }
      },
    });
  }

  blob(route: string, sending: Sending = {}): Promise<Blob> {
    return this.#repeat('GET', sending, async () =>
      this.#overNetwork((await this.sendOnce('GET', route, sending)).blob(), sending.signal),
    );
  }

  /** For a reply that is not JSON. It has succeeded, and its body is still to be read. */
  send(method: string, route: string, sending: Sending = {}): Promise<Response> {
    return this.#repeat(method, sending, () => this.sendOnce(method, route, sending));
  }

  async sendOnce(method: string, route: string, { query = {}, body, headers, signal }: Sending): Promise<Response> {
    const fields = Object.entries(query).filter(([, value]) => value !== undefined);
    const search = new URLSearchParams(
      fields.map(([name, value]): [string, string] => [name, String(value)]),
    ).toString();
    const credential = await this.credential();
    const isJson = body !== undefined && !(body instanceof Blob);
    const request: RequestInit = {
      method,
      signal,
      body: isJson ? JSON.stringify(body) : body,
      // Built here, so that a header that cannot be sent is not taken for a fault of the network.
      headers: new Headers({
        ...(credential && { authorization: `Bearer ${credential}` }),
        ...(isJson && { 'content-type': 'application/json' }),
        ...headers,
      }),
    };
    const url = this.base + route + (search && `?${search}`);
    const response = await this.#overNetwork((this.#fetch ?? fetch)(url, request), signal);
    this.#wasReached = true;
    if (response.ok) return response;
    throw failureOf(response, await this.#overNetwork(response.text(), signal));
  }

  async credential(): Promise<string | undefined> {
    const apiKey = this.#apiKey;
    return typeof apiKey === 'function' ? sendable(await apiKey()) : apiKey;
  }

  /** Tries until it succeeds, or fails in a way that another attempt cannot mend. */
  async persist<Result>(attempt: () => Promise<Result>, { isRepeatable, signal }: Sending): Promise<Result> {
    const patience = new Patience(this.retryMs, signal);
    for (let count = 1; ; count++) {
      try {
        const result = await attempt();
        this.#wasReached = true;
        return result;
      } catch (error) {
        const mayReturn = isOutage(error) && (this.#wasReached || count < FIRST_ATTEMPTS);
        await patience.waitAfter(error, isThrottled(error) || (mayReturn && isRepeatable === true));
      }
    }
  }

  #repeat<Result>(method: string, sending: Sending, attempt: () => Promise<Result>): Promise<Result> {
    return this.persist(attempt, { isRepeatable: method === 'GET' || method === 'PUT', ...sending });
  }

  #json<Reply>(method: string, route: string, sending: Sending = {}): Promise<Reply> {
    return this.#repeat(method, sending, async () => {
      const response = await this.sendOnce(method, route, sending);
      const text = await this.#overNetwork(response.text(), sending.signal);
      const reply = parseOrNothing(text);
      if (reply === undefined) throw failureOf(response, text);
      return reply as Reply;
    });
  }

  #overNetwork<Result>(work: Promise<Result>, signal: AbortSignal | undefined): Promise<Result> {
    return work.catch((error: unknown) => {
      signal?.throwIfAborted();
      throw unreachable(this.base, error);
    });
  }
}

/** The error of a header that cannot be sent would quote it. */
function sendable(apiKey: string): string {
  if (/^[!-~]+$/.test(apiKey.trim())) return apiKey.trim();
  throw new KeelsonError('unauthorized', 'The API key is empty, or has characters that no key has.');
}
