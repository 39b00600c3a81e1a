import { KeelsonError } from '#core';
import type { Identity } from '#sdk/identity/identity';
import type { FastifyInstance, FastifyReply } from 'fastify';
import { type Readable, Transform } from 'node:stream';
import { isRead } from '../auth/permissions.ts';
import { type BodyRoom, type Place, SMALL_BYTES, watchPace } from './body-room.ts';
import type { ErrorReplies } from './error-reply.ts';
import { onClose } from './event-sender.ts';

declare module 'fastify' {
  interface FastifyRequest {
    largeBody: LargeBody | undefined;
  }
}

/** A route goes on with a body whose client has gone. This is in case it then never replies. */
const ABANDONED_MS = 30_000;

interface Rules {
  room: BodyRoom;
  waitSeconds: number;
  errors: ErrorReplies;
}

/** Leaves a large body unread until there is room for it. It keeps the room until its reply, or until its run has begun. */
export function limitLargeBodies(fastify: FastifyInstance, rules: Rules): void {
  fastify.decorateRequest('largeBody', undefined);
  fastify.addHook('preParsing', (request, reply, payload, done) => {
    const { identity, headers, method } = request;
    const bytes = Number(headers['content-length'] ?? 0);
    const isChunked = headers['transfer-encoding'] !== undefined;
    // Fastify refuses one that is too large without reading it, and strangers may send only small ones.
    if (!(isChunked || (bytes > SMALL_BYTES && bytes <= rules.room.maxBytes)) || !identity || isRead(method))
      return done();
    const body = (request.largeBody = new LargeBody(reply, identity, rules));
    if (isChunked) done(null, body.meter(payload));
    else body.enter(bytes, done);
  });
  fastify.addHook('onSend', (request, _reply, _payload, done) => {
    request.largeBody?.release();
    done();
  });
}

class LargeBody {
  private place: Place | undefined;
  private timer: NodeJS.Timeout | undefined;
  private stopWatching: (() => void) | undefined;

  constructor(
    private readonly reply: FastifyReply,
    private readonly sender: Identity,
    private readonly rules: Rules,
  ) {}

  enter(bytes: number, onEntry: () => void): void {
    const { reply, rules } = this;
    const { raw } = reply.request;
    this.timer = setTimeout(() => this.refuse(noRoom()), rules.waitSeconds * 1000);
    this.place = rules.room.claim(this.sender, bytes, () => {
      clearTimeout(this.timer);
      this.stopWatching = watchPace(raw.socket, (error) => {
        if (!raw.complete && !reply.sent) rules.errors.send(error, reply.header('connection', 'close'));
      });
      onEntry();
    });
    onClose(reply.raw, () => {
      if (reply.raw.writableEnded || !raw.readableEnded) this.release();
      else if (this.place) this.timer = setTimeout(() => this.release(), ABANDONED_MS).unref();
    });
  }

  /** A body that gives no length counts as the largest, from when it is no longer small until it ends. */
  meter(payload: Readable): Readable {
    let bytes = 0;
    const metered = new Transform({
      transform: (chunk: Buffer, _encoding, pass): void => {
        const wasSmall = bytes <= SMALL_BYTES;
        bytes += chunk.length;
        if (wasSmall && bytes > SMALL_BYTES) this.enter(this.rules.room.maxBytes, () => pass(null, chunk));
        else pass(null, chunk);
      },
    });
    return payload.pipe(metered).once('end', () => this.place?.shrink(bytes));
  }

  /** Call it once the body is stored, if the reply may take long. */
  release(): void {
    clearTimeout(this.timer);
    this.stopWatching?.();
    this.place?.leave();
    this.place = undefined;
  }

  /** The rest is read and dropped, since many clients look at no reply before they have sent it all. */
  private refuse(error: KeelsonError): void {
    const { reply } = this;
    reply.request.raw.unpipe().resume();
    if (!reply.sent) this.rules.errors.send(error, reply);
  }
}

function noRoom(): KeelsonError {
  return new KeelsonError(
    'too_many_bytes',
    `Too many bodies of over ${SMALL_BYTES} bytes are being taken in at once. Send this one again shortly.`,
  );
}
