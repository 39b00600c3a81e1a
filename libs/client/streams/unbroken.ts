import type { WireEvent } from '#core';
import type { Connection } from '../connection.ts';
import { isApiError, NetworkError } from '../errors.ts';
import { isOutage, isThrottled, Patience } from '../patience.ts';
import type { Channel } from './channel.ts';

/** A connection that lasted this long was no failure: a proxy may cut a quiet run's stream again and again. */
const STEADY_MS = 1000;

/** Reads one channel after another, until the reader leaves. `pass` gives what is new in an event. */
export async function* unbroken(
  connection: Connection,
  first: Channel,
  reopen: () => Promise<Channel>,
  pass: (event: WireEvent) => WireEvent[],
  signal: AbortSignal | undefined,
): AsyncGenerator<WireEvent, void, void> {
  const patience = new Patience(connection.retryMs, signal);
  for (let channel: Channel | undefined = first; ; channel = undefined) {
    let openedAt = Infinity;
    try {
      channel ??= await reopen();
      openedAt = Date.now();
      for await (const event of channel) {
        signal?.throwIfAborted();
        const fresh = pass(event);
        if (fresh.length > 0) patience.renew();
        yield* fresh;
      }
      throw new NetworkError('The stream was cut before its end.');
    } catch (error) {
      if (Date.now() - openedAt >= STEADY_MS) patience.renew();
      // A token that ran out under an open stream may have been refreshed since.
      const hasExpired = channel !== undefined && isApiError(error, 'unauthorized');
      await patience.waitAfter(error, isOutage(error) || isThrottled(error) || hasExpired);
    } finally {
      channel?.close();
    }
  }
}
