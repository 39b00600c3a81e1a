import type { ResponseHeaders } from './failure.ts';
import { ResponseSize } from './response-size.ts';
import type { Fetch, Network } from './target.ts';
import { type Receiver, send } from './transport.ts';

type Condense = (read: Buffer) => Buffer;

const WITHOUT_BODY = new Set([204, 205, 304]);

/**
 * The `fetch` of SDKs that read the response themselves, for a URL, a record of headers and a body of text. It bounds the response, and hands
 * on each read from the socket as one piece: the SDKs pass every piece through several streams.
 */
export function boundedFetch(network: Network, condense?: Condense): Fetch {
  return (url, { method = 'GET', headers, body, signal } = {}) => {
    const given = new AbortController();
    signal?.addEventListener('abort', () => given.abort(signal.reason), { once: true });
    if (signal?.aborted) given.abort(signal.reason);
    const receiver = new ResponseMaker(given, condense);
    const request = { method, headers: (headers ?? {}) as Record<string, string>, body: body as string | undefined };
    send(network, { ...request, url: new URL(url as string), signal: given.signal }, receiver);
    return receiver.response.promise;
  };
}

class ResponseMaker implements Receiver {
  readonly response = Promise.withResolvers<Response>();
  readonly #request: AbortController;
  readonly #condense: Condense | undefined;
  readonly #size = new ResponseSize();
  readonly #body: ReadableStream<Uint8Array>;
  #sink: ReadableStreamDefaultController<Uint8Array> | undefined;
  #unread: Uint8Array[] = [];
  #isStream = false;

  constructor(request: AbortController, condense: Condense | undefined) {
    this.#condense = condense;
    this.#request = request;
    this.#body = new ReadableStream({
      start: (sink): void => void (this.#sink = sink),
      cancel: (reason): void => this.#giveUp(reason),
    });
  }

  start(status: number, received: ResponseHeaders): void {
    if (status < 200) return;
    const headers = Object.entries(received).map(([name, value]): [string, string] => [name, String(value)]);
    this.#isStream = status === 200 && String(received['content-type']).startsWith('text/event-stream');
    try {
      this.response.resolve(new Response(WITHOUT_BODY.has(status) ? null : this.#body, { status, headers }));
    } catch (error) {
      this.#giveUp(error);
    }
  }

  data(bytes: Uint8Array): void {
    if (this.#unread.push(bytes) === 1) queueMicrotask(() => this.#flush());
  }

  end(): void {
    this.#flush();
    this.#sink?.close();
    this.#sink = undefined;
  }

  fail(error: unknown): void {
    this.response.reject(error);
    this.#sink?.error(error);
    this.#sink = undefined;
  }

  #flush(): void {
    const bytes = Buffer.concat(this.#unread.splice(0));
    if (bytes.length === 0) return;
    try {
      this.#size.add(bytes.length);
    } catch (error) {
      return this.#giveUp(error);
    }
    if (this.#isStream && (bytes.includes('\n\n') || bytes.includes('\n\r\n'))) this.#size.endPiece();
    this.#sink?.enqueue(this.#isStream && this.#condense ? this.#condense(bytes) : bytes);
  }

  #giveUp(reason: unknown): void {
    this.fail(reason);
    this.#request.abort(reason);
  }
}
