import type { Dispatcher } from 'undici';
import type { ResponseHeaders } from './failure.ts';
import type { Fetch, Network } from './target.ts';

interface Outgoing {
  method: string;
  url: URL;
  headers: Record<string, string>;
  body: string | Buffer<ArrayBuffer> | undefined;
  signal: AbortSignal;
}

/** None of these throws. Either `end` or `fail` comes last. */
export interface Receiver {
  start(status: number, headers: ResponseHeaders): void;
  data(bytes: Uint8Array): void;
  end(): void;
  fail(error: unknown): void;
}

/** Redirects are not followed, so that a key goes only where it was meant to. */
export function send({ dispatcher, fetch }: Network, request: Outgoing, receiver: Receiver): void {
  if (dispatcher) dispatch(dispatcher, request, receiver);
  else sendWithFetch(fetch, request, receiver).catch((error: unknown) => receiver.fail(error));
}

/** undici's handler interface makes no streams and no promises, which cost more than all the rest of a call. */
function dispatch(dispatcher: Dispatcher, { method, url, headers, body, signal }: Outgoing, receiver: Receiver): void {
  const { origin, pathname, search } = url;
  dispatcher.dispatch(
    // The attempt has its own clocks.
    { origin, path: pathname + search, method, headers, body, headersTimeout: 0, bodyTimeout: 0 },
    {
      onRequestStart(controller) {
        const abort = (): void => controller.abort(new Error('The request was given up.'));
        if (signal.aborted) abort();
        else signal.addEventListener('abort', abort);
      },
      onResponseStart: (_controller, status, responseHeaders) => receiver.start(status, responseHeaders),
      onResponseData: (_controller, bytes) => receiver.data(bytes),
      onResponseEnd: () => receiver.end(),
      onResponseError: (_controller, error) => receiver.fail(error),
    },
  );
}

async function sendWithFetch(fetch: Fetch, { url, ...init }: Outgoing, receiver: Receiver): Promise<void> {
  const response = await fetch(url.href, { ...init, redirect: 'manual' });
  receiver.start(response.status, Object.fromEntries(response.headers));
  for await (const bytes of response.body ?? []) receiver.data(bytes as Uint8Array);
  receiver.end();
}
