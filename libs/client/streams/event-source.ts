import { createParser, type EventSourceMessage } from 'eventsource-parser';
import type { WireEvent } from '#core';
import type { ErrorShape } from '#core/api/shapes';
import { type Connection, path, type Sending } from '../connection.ts';
import { ApiError, failureOf, NetworkError, unreachable } from '../errors.ts';
import { type Channel, type RunChannels, unlessSilent } from './channel.ts';

const EVENT_STREAM = 'text/event-stream';

export function eventSourceChannels(connection: Connection, signal: AbortSignal | undefined): RunChannels {
  const open = (method: string, route: string, sending: Sending): Promise<Channel> =>
    openEventSource(connection, method, route, { ...sending, signal });
  return {
    start: (sessionId, body, key) =>
      open('POST', path`/sessions/${sessionId}/run/sse`, { body, headers: { 'idempotency-key': key } }),
    resume: async (id, answers) => ({
      ...(await open('POST', path`/runs/${id}/resume`, { body: { answers } })),
      invocationId: id,
    }),
    attach: async (id, after) => ({
      ...(await open('GET', path`/runs/${id}/events`, { query: { after } })),
      invocationId: id,
    }),
  };
}

export async function openEventSource(
  connection: Connection,
  method: string,
  route: string,
  { headers, signal: callers, ...sending }: Sending,
): Promise<Channel> {
  const own = new AbortController();
  const signal = callers ? AbortSignal.any([callers, own.signal]) : own.signal;
  const awaited = <Result>(work: Promise<Result>): Promise<Result> =>
    unlessSilent(work, connection.silenceMs, () => own.abort(new NetworkError('The stream has gone silent.')));
  const response = await awaited(
    connection.sendOnce(method, route, { ...sending, headers: { ...headers, accept: EVENT_STREAM }, signal }),
  );
  if (!response.headers.get('content-type')?.startsWith(EVENT_STREAM)) {
    own.abort();
    throw failureOf(response, '');
  }

  return {
    invocationId: response.headers.get('x-invocation-id') ?? '',
    close: () => own.abort(),
    async *[Symbol.asyncIterator]() {
      const frames: EventSourceMessage[] = [];
      const parser = createParser({ onEvent: (frame) => frames.push(frame) });
      // Safari cannot iterate over a stream.
      const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
      for (;;) {
        const { done, value } = await awaited(reader.read()).catch((error: unknown) => {
          throw unreachable(connection.base, error);
        });
        if (done) return;
        parser.feed(value);
        for (const frame of frames.splice(0)) {
          if (frame.event === 'error') throw new ApiError(JSON.parse(frame.data) as ErrorShape);
          yield JSON.parse(frame.data) as WireEvent;
        }
      }
    },
  };
}
