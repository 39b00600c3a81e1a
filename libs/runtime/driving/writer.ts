import {
  type Draft,
  type JsonObject,
  type LiveEvent,
  type SessionEvent,
  type StoredEvent,
  type Transient,
  unixTime,
} from '#core';
import type { SessionLog } from '#engine/session-log';
import type { Append, Effects } from '#store/journal/entry';
import type { Claim, Journal } from '#store/journal/journal';
import type { Session } from '#store/session';
import { persist } from '../persistence.ts';
import { Batch } from './batch.ts';

/** This process no longer holds the session, and whatever it has in memory is void. */
export class Fenced extends Error {
  override readonly name = 'Fenced';
}

const RELEASED = new Fenced('The session was let go.');

export interface WriterObserver {
  /** Asked for each commit. */
  floor(): number | undefined;
  /** Only ever events that are committed, or deltas that follow them. */
  publish(events: readonly SessionEvent[]): void;
  stored(effects: Effects | undefined, inbox: number): void;
  fenced(reason: Fenced): void;
}

/** Appends to the log in memory at once, and to the journal behind it, in order and under the fencing token. */
export class Writer {
  isStalled = false;
  /** Set once the writer has let go, or has been fenced off. */
  ended: Fenced | undefined;
  private gathering: Batch | undefined;
  private inFlight: Batch | undefined;
  private isFlushing = false;
  private readonly storedStates = new WeakMap<JsonObject, string>();

  constructor(
    private readonly session: Session,
    private readonly claim: Claim,
    private readonly log: SessionLog,
    private readonly journal: Journal,
    private readonly observer: WriterObserver,
  ) {}

  /** Of the active run, unless another is named. */
  append(draft: Draft, runId?: string): StoredEvent {
    const batch = this.batch();
    const event = this.log.number(draft, runId);
    const { chars } = batch.rows;
    batch.rows.add(event);
    this.log.add(event);
    batch.add(event, this.log);
    this.claim.history.chars += batch.rows.chars - chars;
    return event;
  }

  /** Held back until all that came before it is committed. */
  stream(transient: Transient): void {
    const event: LiveEvent = { ...transient, runId: this.log.run?.id ?? '', time: unixTime() };
    const batch = this.gathering ?? this.inFlight;
    if (batch) batch.events.push(event);
    else if (!this.ended) this.observer.publish([event]);
  }

  /** Removes an inbox entry in the commit of the events that it became. */
  consume(position: number): void {
    this.batch().effect('consumed', position);
  }

  /** Records that a run begins, or joins the active one, with the next event. */
  place(id: string, joined?: string): void {
    this.batch().effect('placedRuns', { id, seq: this.log.seq + 1, joined });
  }

  async committed(): Promise<void> {
    await (this.gathering ?? this.inFlight)?.settled.promise;
    if (this.ended) throw this.ended;
  }

  /** Resolves to false if something has reached the inbox since `inbox`; the lease is then still held. */
  release(inbox: number, wakeAt: number | undefined): Promise<boolean> {
    return this.letGo({ releaseAt: inbox, wakeAt, progress: true });
  }

  async handOver(): Promise<void> {
    await this.letGo({ handOver: true });
  }

  /** A writer that is letting go finds its token gone as a matter of course. */
  get isLettingGo(): boolean {
    return [this.gathering, this.inFlight].some(
      (batch) => batch?.append.handOver || batch?.append.releaseAt !== undefined,
    );
  }

  fence(reason: Fenced): void {
    if (this.ended) return;
    this.ended = reason;
    for (const batch of [this.gathering, this.inFlight]) batch?.settled.resolve(false);
    this.observer.fenced(reason);
  }

  private async letGo(how: Partial<Append>): Promise<boolean> {
    const batch = this.batch();
    Object.assign(batch.append, how);
    if (!(await batch.settled.promise)) throw this.ended;
    return this.ended !== undefined;
  }

  private batch(): Batch {
    if (this.ended) throw this.ended;
    const batch = (this.gathering ??= new Batch(this.session, this.claim.token, this.log.seq, this.storedStates));
    if (!this.isFlushing) {
      this.isFlushing = true;
      this.flush().catch((cause: unknown) => this.fence(new Fenced('An append failed.', { cause })));
    }
    return batch;
  }

  private async flush(): Promise<void> {
    while (this.gathering && !this.ended) {
      const batch = this.gathering;
      const inbox = await persist(
        () => this.journal.append(this.session, () => this.seal(batch)),
        () => (this.isStalled = !this.ended),
      );
      this.isStalled = false;
      this.inFlight = undefined;
      if (inbox === undefined || this.ended) {
        batch.settled.resolve(false);
        return this.fence(new Fenced('An append was refused.'));
      }
      const { handOver, releaseAt, effects } = batch.append;
      if (handOver || releaseAt === inbox) this.ended = RELEASED;
      this.observer.publish(batch.events);
      this.observer.stored(effects, inbox);
      batch.settled.resolve(true);
    }
    this.isFlushing = false;
  }

  private seal(batch: Batch): Batch {
    if (batch === this.gathering) {
      [this.gathering, this.inFlight] = [undefined, batch];
      batch.append.runId = this.log.run?.id;
      batch.append.floor = this.observer.floor();
      batch.append.waiting = this.log.run?.isWaiting || undefined;
    }
    return batch;
  }
}
