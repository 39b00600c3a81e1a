import type { SessionEvent } from '#core';
import type { Envelope } from './envelope.ts';

const PATIENCE_MS = 5000;
const NOW = Promise.resolve();

/** Gives the events that are ready together. To stop reading it closes it, and so does `close`, at any time. */
export abstract class EventStream implements AsyncIterable<Envelope[]> {
  /** What is ready, which may be nothing. Undefined once the stream has ended. */
  abstract take(): Envelope[] | undefined;
  /** Calls back once, when `take` may have more. */
  abstract whenReady(listener: () => void): void;
  abstract close(): void;

  async *[Symbol.asyncIterator](): AsyncGenerator<Envelope[], void, void> {
    try {
      for (let batch = this.take(); batch; batch = this.take()) {
        if (batch.length > 0) yield batch;
        else await new Promise<void>((resolve) => this.whenReady(resolve));
      }
    } finally {
      this.close();
    }
  }

  /**
   * Like `for await`, but it waits only if `read` returns a promise. It holds no promise between two tokens: those live
   * long enough to reach the old generation, and were most of the memory of many slow streams.
   */
  forEach(read: (batch: Envelope[]) => Promise<void> | undefined): Promise<void> {
    const { promise, resolve, reject } = Promise.withResolvers<void>();
    const pumpSoon = (): void => void NOW.then(pump);
    const pump = (): void => {
      try {
        for (let batch = this.take(); batch; batch = this.take()) {
          if (batch.length === 0) return this.whenReady(pumpSoon);
          const pause = read(batch);
          if (pause) return void pause.then(pump, reject);
        }
        resolve();
      } catch (error) {
        reject(error);
      }
    };
    pump();
    return promise.finally(() => this.close());
  }
}

/** Waits to see a stored request take effect, but not for a dead holder's lease to run out. */
export async function drainWithin(stream: EventStream, isAwaited?: (event: SessionEvent) => boolean): Promise<void> {
  const timer = setTimeout(() => stream.close(), PATIENCE_MS);
  try {
    for await (const batch of stream) if (batch.some(({ event }) => isAwaited?.(event))) return;
  } finally {
    clearTimeout(timer);
  }
}
