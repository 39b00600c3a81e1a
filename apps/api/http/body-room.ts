import { KeelsonError } from '#core';
import type { Config } from '#platform/config/config';
import { count } from '#platform/tally';
import type { Identity } from '#sdk/identity/identity';
import type { Socket } from 'node:net';

/** A body or a frame up to this size takes no room, and never waits. */
export const SMALL_BYTES = 256 * 1024;

const PACE_SECONDS = 15;

/** A place in the room, or in the queue for it. */
export interface Place {
  /** Once the size is known of what was let in as the largest that it could be. */
  shrink(bytes: number): void;
  /** May be called more than once. */
  leave(): void;
}

interface Claim {
  /** What it counts towards, from the narrowest to the process. */
  shares: { name: string; limit: number }[];
  bytes: number;
  onEntry(): void;
}

/** Bounds the bytes of the large bodies and frames that a process is taking in. A tenant gets half, an end user a quarter. */
export class BodyRoom {
  readonly maxBytes: number;
  private readonly capacity: number;
  private readonly taken = new Map<string, number>();
  private readonly waiting = new Set<Claim>();

  constructor(limits: Pick<Config['limits'], 'request_bytes' | 'request_bytes_in_flight'>) {
    this.maxBytes = limits.request_bytes;
    this.capacity = limits.request_bytes_in_flight ?? 4 * limits.request_bytes;
  }

  /** Calls `onEntry` when there is room, which may be before this returns. */
  claim(sender: Identity, bytes: number, onEntry: () => void): Place {
    const claim = { shares: this.sharesOf(sender), bytes, onEntry };
    const shrink = (to: number): void => {
      if (to >= claim.bytes) return;
      if (!this.waiting.has(claim)) this.take(claim, to - claim.bytes);
      else if (to === 0) this.waiting.delete(claim);
      claim.bytes = to;
      this.admit();
    };
    this.waiting.add(claim);
    this.admit();
    return { shrink, leave: () => shrink(0) };
  }

  private sharesOf(sender: Identity): Claim['shares'] {
    const tenant = sender.kind === 'admin' ? '/admin' : sender.tenant;
    const shares = [
      { name: tenant, limit: this.capacity / 2 },
      { name: '/', limit: this.capacity },
    ];
    if (sender.kind === 'admin' || sender.kind === 'key') return shares;
    return [{ name: `${tenant}/${sender.userId}`, limit: Math.max(this.capacity / 4, this.maxBytes) }, ...shares];
  }

  /** A claim holds up the later ones of the narrowest share that it does not fit, so that it is not passed for ever. */
  private admit(): void {
    const full = new Set<string>();
    const admitted: Claim[] = [];
    for (const claim of this.waiting) {
      const lacking = claim.shares.find(
        ({ name, limit }) => full.has(name) || (this.taken.get(name) ?? 0) + claim.bytes > limit,
      );
      if (lacking) full.add(lacking.name);
      else {
        this.waiting.delete(claim);
        this.take(claim, claim.bytes);
        admitted.push(claim);
      }
    }
    for (const claim of admitted) claim.onEntry();
  }

  private take({ shares }: Claim, bytes: number): void {
    for (const { name } of shares) count(this.taken, name, bytes);
  }
}

/** A sender that has stalled must not keep others out. Returns what ends the watch. */
export function watchPace(socket: Pick<Socket, 'bytesRead'>, onStall: (error: KeelsonError) => void): () => void {
  let before = socket.bytesRead;
  const timer = setInterval(() => {
    const arrived = socket.bytesRead - before;
    before += arrived;
    if (arrived >= SMALL_BYTES) return;
    clearInterval(timer);
    const pace = `${SMALL_BYTES} bytes in every ${PACE_SECONDS} seconds`;
    onStall(new KeelsonError('request_timeout', `A large body must arrive at ${pace} or faster. Send it again.`));
  }, PACE_SECONDS * 1000);
  return () => clearInterval(timer);
}
