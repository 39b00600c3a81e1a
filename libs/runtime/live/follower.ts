import { type EventOf, reasoningOf, textOf } from '#core';
import type { Journal } from '#store/journal/journal';
import { persist } from '../persistence.ts';
import { Envelope } from './envelope.ts';
import { EventStream } from './event-stream.ts';
import { draftKey, type Feed, type FeedListener, isDelta, keyOfDelta, type LiveDelta } from './feed.ts';

/** Past this, a slow reader's queue is dropped, and it goes back to reading the log at its own pace. */
const MAX_QUEUED = 256;

/** Reads the log after a cursor, then the feed. Each stored event comes once, and deltas have no gap or repeat. */
export class Follower extends EventStream implements FeedListener {
  private queue: Envelope[] = [];
  private isLive = false;
  private isClosed = false;
  private failure: { error: unknown } | undefined;
  /** Of the log: read, or being read. */
  private page: Envelope[] | 'due' | undefined;
  private listener: (() => void) | undefined;
  /** How much of each unfinished message this reader has had. */
  private readonly shown = new Map<string, { length: number; scope: string | undefined }>();

  constructor(
    private readonly feed: Feed,
    private cursor: number,
    private readonly journal: Journal,
    private readonly onClose: () => void,
  ) {
    super();
    feed.listeners.add(this);
    this.goLiveIfLevel();
  }

  take(): Envelope[] | undefined {
    if (this.isClosed) return undefined;
    if (Array.isArray(this.page)) {
      const { page } = this;
      this.page = undefined;
      return this.hand(page, false);
    }
    this.goLiveIfLevel();
    const live = this.hand(this.queue.splice(0), true);
    if (live.length > 0) return live;
    if (this.failure) throw this.failure.error;
    if (!this.isLive && !this.page && this.cursor < this.feed.seq) this.readPage();
    return live;
  }

  whenReady(listener: () => void): void {
    this.listener = listener;
  }

  offer(envelopes: readonly Envelope[]): void {
    if (this.queue.length > MAX_QUEUED) [this.isLive, this.queue] = [false, []];
    if (this.isLive) for (const envelope of envelopes) this.queue.push(envelope);
    this.wake();
  }

  fail(error: unknown): void {
    this.failure = { error };
    this.wake();
  }

  close(): void {
    if (this.isClosed) return;
    this.isClosed = true;
    this.feed.listeners.delete(this);
    this.onClose();
    this.wake();
  }

  private goLiveIfLevel(): void {
    if (this.isLive || this.cursor !== this.feed.seq) return;
    this.isLive = true;
    this.queue = this.feed.draftsSoFar().map((draft) => new Envelope(draft));
  }

  private wake(): void {
    const { listener } = this;
    this.listener = undefined;
    listener?.();
  }

  private readPage(): void {
    const { feed, journal } = this;
    this.page = 'due';
    persist(
      () => journal.page(feed.session, this.cursor, feed.seq),
      () => !this.isClosed && !this.failure,
    ).then(
      ({ events }) => {
        this.page = events.map((event) => new Envelope(event));
        this.wake();
      },
      (error: unknown) => this.fail(error),
    );
  }

  private hand(envelopes: Envelope[], isLive: boolean): Envelope[] {
    const out: Envelope[] = [];
    for (const envelope of envelopes) {
      const { event } = envelope;
      if (isDelta(event)) {
        this.addUnseen(event, out, envelope);
        continue;
      }
      if (event.type === 'message' && event.content.role === 'model' && !event.isQuiet)
        this.completeDeltas(event, isLive, out);
      if (event.type === 'run.started') this.shown.clear();
      if (event.type === 'retry')
        for (const [key, { scope }] of this.shown) if (scope === event.scope) this.shown.delete(key);
      if ('seq' in event) this.cursor = event.seq;
      out.push(envelope);
    }
    return out;
  }

  private addUnseen(delta: LiveDelta, out: Envelope[], whole?: Envelope): void {
    const key = keyOfDelta(delta);
    const shown = this.shown.get(key);
    const offset = shown?.length ?? 0;
    const end = delta.offset + delta.text.length;
    if (end <= offset) return;
    if (shown) shown.length = end;
    else this.shown.set(key, { length: end, scope: delta.scope });
    out.push(
      whole && offset === delta.offset
        ? whole
        : new Envelope({ ...delta, offset, text: delta.text.slice(offset - delta.offset) }),
    );
  }

  /** The bus may lose a message's last deltas, so that a client that only adds up deltas would end short. */
  private completeDeltas(message: EventOf<'message'>, isLive: boolean, out: Envelope[]): void {
    const { id = '', author, branch, scope, runId, time, content } = message;
    for (const [kind, text] of [
      ['reasoning', reasoningOf(content.parts)],
      ['text', textOf(content.parts)],
    ] as const) {
      const key = draftKey(id, kind);
      if (isLive || this.shown.has(key))
        this.addUnseen({ type: 'delta', id, author, branch, scope, runId, time, kind, text, offset: 0 }, out);
      this.shown.delete(key);
    }
  }
}
