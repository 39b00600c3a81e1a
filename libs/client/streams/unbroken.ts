import type { WireEvent } from '#core';
import type { Connection } from '../connection.ts';
import { NetworkError } from '../errors.ts';
import { isOutage, isThrottled, Patience } from '../patience.ts';
import type { Channel } from './channel.ts';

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
    try {
      channel ??= await reopen();
      for await (const event of channel) {
        signal?.throwIfAborted();
        const fresh = event && pass(event);
        // A heartbeat is a sign of life too: a proxy may cut a quiet run's stream again and again.
        if (fresh?.length !== 0) patience.renew();
        if (fresh) yield* fresh;
      }
      throw new NetworkError('The stream was cut before its end.');
    } catch (error) {
      await patience.waitAfter(error, isOutage(error) || isThrottled(error));
    } finally {
      channel?.close();
    }
  }
}
