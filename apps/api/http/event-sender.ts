import { Inject, Injectable } from '@nestjs/common';
import type { Config } from '#platform/config/config';
import type { Envelope } from '#runtime/live/envelope';
import type { EventStream } from '#runtime/live/event-stream';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { parseWith } from '#core';
import { z } from 'zod';
import { CONFIG } from '../../process/service.module.ts';
import { ErrorReplies, type ErrorReply } from './error-reply.ts';
import { Seq } from '#core/api/paging';

/** A reader that takes nothing for this long is cut off. It can come back with its cursor. */
export const STALLED_READER_MS = 60_000;

const HEADERS = {
  'content-type': 'text/event-stream',
  'cache-control': 'no-cache, no-transform',
  'x-accel-buffering': 'no',
};
const Cursor = z.object({ 'last-event-id': Seq.optional() });

/** `close` is called when the client has gone, or the reply has ended. */
export interface BatchSource<Batch> extends AsyncIterable<Batch> {
  /** A cheaper way to read it. */
  forEach?(read: (batch: Batch) => Promise<void> | undefined): Promise<void>;
  close(): void;
}

/** How a protocol writes a stream. Each gives whole frames, or "" for none. */
export interface Framing<Batch = readonly Envelope[]> {
  opening?: string;
  translate(batch: Batch): string;
  /** Follows the last batch. */
  close?(): string;
  /** Ends the reply in place of `close`, if the source or `translate` throws. */
  fail(error: ErrorReply['body']): string;
}

export function dataFrame(value: unknown): string {
  return `data: ${JSON.stringify(value)}\n\n`;
}

export function wantsEvents(request: FastifyRequest): boolean {
  return request.headers.accept?.toLowerCase().includes('text/event-stream') ?? false;
}

export function lastEventId(request: FastifyRequest): number | undefined {
  return parseWith(Cursor, request.headers)['last-event-id'];
}

/** Calls back when the client has gone, or the reply has ended. */
export function onClose(response: ServerResponse, listener: () => void): void {
  if (response.destroyed) listener();
  else response.once('close', listener);
}

@Injectable()
export class EventSender {
  constructor(
    @Inject(CONFIG) private readonly config: Config,
    private readonly errors: ErrorReplies,
  ) {}

  /** Our own events. */
  send(reply: FastifyReply, stream: EventStream, withDeltas = true): Promise<void> {
    return this.stream(reply, stream, {
      translate: (batch) => framesOf(batch, withDeltas),
      fail: (error) => `event: error\n${dataFrame(error)}`,
    });
  }

  /** Server-sent events of any protocol. A batch leaves in one write, and none is taken while the reader lags. */
  async stream<Batch>(reply: FastifyReply, stream: BatchSource<Batch>, framing: Framing<Batch>): Promise<void> {
    if (reply.sent) return stream.close();
    const response = reply.hijack().raw;
    // It has been read, and a stream may stay open for hours. A small one pins a whole slab of Node's pool.
    reply.request.body = undefined;
    onClose(response, () => stream.close());
    response.writeHead(200, { ...(reply.getHeaders() as OutgoingHttpHeaders), ...HEADERS });
    // The headers go out now, together with the first events if there are any yet.
    response.cork();
    response.flushHeaders();
    process.nextTick(() => response.uncork());
    const heartbeat = setInterval(
      () => response.writableNeedDrain || response.write(': heartbeat\n\n'),
      this.config.runtime.heartbeat_seconds * 1000,
    );
    const end = (last: () => string | undefined): void => {
      clearInterval(heartbeat);
      if (!response.writableEnded) response.end(last());
    };
    const fail = (error: unknown): void => end(() => framing.fail(this.errors.of(error).body));
    const write = (batch: Batch): Promise<void> | undefined => {
      if (response.writableEnded) stream.close();
      const frames = response.writableEnded ? '' : framing.translate(batch);
      return frames && !response.write(frames) ? drained(response) : undefined;
    };
    reply.request.cutOff = fail;
    try {
      if (framing.opening) response.write(framing.opening);
      if (stream.forEach) await stream.forEach(write);
      else for await (const batch of stream) await write(batch);
      end(() => framing.close?.());
    } catch (error) {
      fail(error);
    }
  }
}

function framesOf(batch: readonly Envelope[], withDeltas: boolean): string {
  let frames = '';
  for (const envelope of batch) {
    const { event } = envelope;
    if ('seq' in event) frames += `id: ${event.seq}\ndata: ${envelope.json}\n\n`;
    else if (withDeltas || event.type !== 'delta') frames += `data: ${envelope.json}\n\n`;
  }
  return frames;
}

async function drained(response: ServerResponse): Promise<void> {
  if (response.destroyed) return;
  const { promise, resolve } = Promise.withResolvers<void>();
  response.setTimeout(STALLED_READER_MS).once('drain', resolve).once('close', resolve);
  await promise;
  response.setTimeout(0).off('drain', resolve).off('close', resolve);
}
