import { StringDecoder } from 'node:string_decoder';
import { createParser } from 'eventsource-parser';
import { KeelsonError } from '#core';
import type { Attempt } from '../attempt.ts';
import { brokenAnswer, MAX_ERROR_LENGTH, networkFailureOf, refusalOf, type ResponseHeaders } from '../failure.ts';
import { ResponseSize } from '../response-size.ts';
import type { Receiver } from '../transport.ts';

/** How long a server may keep its response open after `[DONE]`, before its connection is dropped. */
const LINGER_MS = 1000;

/** Turns a response into chunks, whether it is a stream of events or, asked for or not, one JSON document. */
export class ResponseReader implements Receiver {
  readonly #attempt: Attempt;
  readonly #onChunk: (json: string) => void;
  readonly #outcome = Promise.withResolvers<void>();
  readonly #decoder = new StringDecoder();
  readonly #events = createParser({ onEvent: ({ data }) => this.#onEvent(data) });
  readonly #size = new ResponseSize();
  #status = 0;
  #headers: ResponseHeaders = {};
  #isStream: boolean | undefined;
  #unread: Uint8Array[] = [];
  #document = '';
  #isWhole = false;
  #over = false;
  #linger: NodeJS.Timeout | undefined;

  constructor(attempt: Attempt, onChunk: (json: string) => void) {
    this.#attempt = attempt;
    this.#onChunk = onChunk;
  }

  get done(): Promise<void> {
    return this.#outcome.promise;
  }

  start(status: number, headers: ResponseHeaders): void {
    this.#status = status;
    this.#headers = headers;
    this.#isStream = status === 200 ? undefined : false;
  }

  /** One read from the socket holds many small HTTP chunks. They are decoded and parsed together. */
  data(bytes: Uint8Array): void {
    if (this.#unread.push(bytes) === 1) queueMicrotask(() => this.#flush());
  }

  end(): void {
    this.#flush(true);
  }

  fail(error: unknown): void {
    this.#flush(this.#status >= 300);
    this.#reject(networkFailureOf(error));
  }

  #flush(isLast = false): void {
    const unread = this.#unread;
    this.#unread = [];
    if (this.#over) return;
    try {
      // A copy of each token would fill the pool's slabs, which the bodies of open requests keep alive.
      if (unread.length > 0) this.#feed(this.#decoder.write(unread.length === 1 ? unread[0]! : Buffer.concat(unread)));
      if (isLast) this.#finish();
      // Waiting for the end of the response keeps the connection for the next call.
      else if (this.#isWhole) this.#linger ??= setTimeout(() => this.#leave(), LINGER_MS);
    } catch (error) {
      this.#reject(
        error instanceof KeelsonError ? error : brokenAnswer('it sent something other than a chat completion'),
      );
    }
  }

  #feed(text: string): void {
    // Servers mislabel both forms, so the first character decides.
    if (this.#isStream === undefined && text.trim() !== '') this.#isStream = !/^\s*[{<]/.test(text);
    this.#size.add(text.length);
    if (this.#isStream) this.#events.feed(text);
    else this.#document += text;
    if (this.#status !== 200 && this.#document.length > MAX_ERROR_LENGTH) this.#finish();
  }

  #onEvent(data: string): void {
    this.#size.endPiece();
    if (this.#isWhole || data === '') return;
    if (data === '[DONE]') this.#isWhole = true;
    else this.#onChunk(data);
  }

  #finish(): void {
    if (this.#status !== 200) throw refusalOf(this.#status, this.#document, this.#headers);
    // The blank line after the last event is often missing.
    if (this.#isStream) this.#events.feed('\n\n');
    else if (this.#isStream === false) this.#onChunk(this.#document.trim());
    this.#resolve();
  }

  #resolve(): void {
    clearTimeout(this.#linger);
    this.#over = true;
    this.#outcome.resolve();
  }

  #leave(): void {
    this.#resolve();
    this.#attempt.hangUp();
  }

  /** After `[DONE]` the answer is whole, whatever becomes of the connection. */
  #reject(error: KeelsonError): void {
    if (this.#over) return;
    if (this.#isWhole) return this.#leave();
    this.#over = true;
    this.#outcome.reject(error);
  }
}
