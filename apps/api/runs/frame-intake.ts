import type { Identity } from '#sdk/identity/identity';
import type { Socket } from 'node:net';
import type { WebSocket } from 'ws';
import { type BodyRoom, type Place, SMALL_BYTES, watchPace } from '../http/body-room.ts';

/** What a client's ping or pong has besides its data. */
const CONTROL_HEADER_BYTES = 6;

/**
 * Hands over a socket's frames in order, and reads no further while one is handled or waits for room. A frame cannot be
 * refused halfway without ending the socket and its streams, so it waits for as long as that takes.
 */
export class FrameIntake {
  private handling: Promise<void> = Promise.resolve();
  private holds = 0;
  private bytes = 0;
  private arriving: { place: Place; entered: Promise<void> } | undefined;
  private stopWatching: (() => void) | undefined;

  constructor(
    private readonly socket: WebSocket,
    private readonly connection: Socket,
    private readonly sender: Identity,
    private readonly room: BodyRoom,
  ) {}

  /** `handle` must not reject. */
  listen(handle: (data: Buffer) => Promise<void>): void {
    const { socket, connection } = this;
    // `ws` says nothing of a frame until it has all of it, so its bytes are counted on their way there.
    connection.prependListener('data', (chunk: Buffer) => {
      this.bytes += chunk.length;
      if (this.bytes > SMALL_BYTES && socket.readyState === socket.OPEN) this.arriving ??= this.claim();
    });
    for (const control of ['ping', 'pong'])
      socket.on(control, (data: Buffer) => (this.bytes -= data.length + CONTROL_HEADER_BYTES));
    socket.on('message', (data: Buffer) => {
      const large = this.endArrival();
      large?.place.shrink(data.length);
      this.handling = this.handling
        .then(() => large?.entered)
        .then(() => handle(data))
        .then(() => large?.place.leave());
      this.holdUntil(this.handling);
    });
    socket.on('close', () => this.endArrival()?.place.leave());
  }

  /** It counts as the largest until it has arrived. */
  private claim(): FrameIntake['arriving'] {
    const { promise: entered, resolve } = Promise.withResolvers<void>();
    const claim = { place: this.room.claim(this.sender, this.room.maxBytes, resolve), entered };
    this.holdUntil(entered);
    void entered.then(() => {
      if (this.arriving === claim) this.stopWatching = watchPace(this.connection, () => this.socket.terminate());
    });
    return claim;
  }

  private endArrival(): FrameIntake['arriving'] {
    const { arriving } = this;
    this.stopWatching?.();
    this.arriving = this.stopWatching = undefined;
    this.bytes = 0;
    return arriving;
  }

  private holdUntil(done: Promise<void>): void {
    if (this.holds++ === 0) this.socket.pause();
    void done.then(() => --this.holds === 0 && this.socket.resume());
  }
}
