import { type LiveEvent, notFound, type SessionEvent } from '#core';
import type { Logger } from '#platform/logger';
import type { Journal } from '#store/journal/journal';
import type { Session } from '#store/session';
import type { SystemStore } from '#store/system-store';
import type { Bus } from '../bus/bus.ts';
import { logTrouble, Ticker } from '../ticker.ts';
import { Feed, isDelta, topicOf } from './feed.ts';
import { Follower } from './follower.ts';
import { Watchers } from './watchers.ts';

const POLL_MS = 1000;
const POLLS_PER_ANNOUNCEMENT = 5;

/** Keeps a feed for each session that is written or followed here, and joins it to other processes' through the bus. */
export class Feeds {
  private readonly feeds = new Map<string, Feed>();
  private readonly joining = new Set<Feed>();
  private readonly watchers = new Watchers(3 * POLLS_PER_ANNOUNCEMENT * POLL_MS);
  private readonly ticker: Ticker;
  private polls = 0;
  private failure: unknown;

  constructor(
    private readonly journal: Journal,
    private readonly system: SystemStore,
    private readonly bus: Bus,
    private readonly logger: Logger,
  ) {
    this.ticker = new Ticker('polling followed sessions', () => this.poll(), logger);
    bus.on('watch', ({ from, topics, resend }) => {
      if (from === bus.processId) return;
      for (const topic of topics) {
        this.watchers.add(topic, from);
        const feed = this.feeds.get(topic);
        if (resend && feed?.writer) bus.send(from, { type: 'live', topic, seq: feed.seq, events: feed.draftsSoFar() });
      }
    });
    bus.on('live', ({ topic, seq, events }) => {
      const feed = this.feeds.get(topic);
      if (feed) this.relay(feed, seq, events);
    });
  }

  start(): void {
    this.ticker.start(POLL_MS);
  }

  /** `head` is a `seq` that the log is known to have reached. */
  follow(session: Session, after: number, head: number): Follower {
    const feed = this.open(session, head);
    const follower = new Follower(feed, Math.min(after, head), this.journal, () => this.closeIfUnused(feed));
    if (this.failure) follower.fail(this.failure);
    if (!feed.writer && feed.listeners.size === 1) this.rejoin(feed);
    else if (feed.seq < head) this.relay(feed, head, []);
    return follower;
  }

  isWrittenHere(session: Session): boolean {
    return this.feeds.get(topicOf(session))?.writer !== undefined;
  }

  /** From now on the feed takes its events from the writer that holds `token`. */
  attach(session: Session, token: string, seq: number): Feed {
    const feed = this.open(session, seq);
    feed.beginWriting(token);
    return feed;
  }

  detach(feed: Feed, token: string): void {
    if (feed.writer !== token) return;
    feed.writer = undefined;
    // A run's own stream is about to end; only those who stay need to hear from the next writer.
    setImmediate(() => {
      if (!this.closeIfUnused(feed) && !feed.writer) this.rejoin(feed);
    });
  }

  /** `events` are committed, or follow ones that are. */
  publish(feed: Feed, token: string, events: readonly SessionEvent[]): void {
    if (feed.writer !== token) return;
    let { seq } = feed;
    feed.push(events);
    const watchers = this.watchers.of(feed.topic);
    if (!watchers) return;
    const send = (live: LiveEvent[]): void => {
      for (const watcher of watchers) this.bus.send(watcher, { type: 'live', topic: feed.topic, seq, events: live });
    };
    for (const event of events) {
      if ('seq' in event) seq = event.seq;
      else send([event]);
    }
    if ('seq' in (events.at(-1) ?? {})) send([]);
  }

  /** A worker does not know who follows, or who writes. */
  announceProgress(session: Session, seq: number, event: LiveEvent): void {
    this.bus.broadcast({ type: 'live', topic: topicOf(session), seq, events: [event] });
  }

  /** Ends every stream, present and future, with `error`. */
  async close(error: unknown): Promise<void> {
    this.failure = error;
    await this.ticker.stop();
    for (const feed of this.feeds.values()) for (const listener of feed.listeners) listener.fail(error);
  }

  private open(session: Session, seq: number): Feed {
    const feed = this.feeds.get(topicOf(session)) ?? new Feed(session, seq);
    this.feeds.set(feed.topic, feed);
    return feed;
  }

  private closeIfUnused(feed: Feed): boolean {
    const isUnused = !feed.writer && feed.listeners.size === 0;
    if (isUnused && this.feeds.get(feed.topic) === feed) this.feeds.delete(feed.topic);
    return isUnused;
  }

  /** Subscribes, and then reads whatever was written before the subscription took effect. Feeds that come together share both. */
  private rejoin(feed: Feed): void {
    if (this.joining.size === 0)
      this.joinAll().catch((err: unknown) => logTrouble(this.logger, err, 'joining a session failed'));
    this.joining.add(feed);
  }

  private async joinAll(): Promise<void> {
    await new Promise(setImmediate);
    const feeds = [...this.joining].filter((feed) => !feed.writer);
    this.joining.clear();
    this.watch(feeds, true);
    await this.bus.flushed();
    await this.catchUp(feeds);
  }

  private watch(feeds: readonly Feed[], resend: boolean): void {
    if (feeds.length > 0)
      this.bus.broadcast({ type: 'watch', from: this.bus.processId, topics: feeds.map((feed) => feed.topic), resend });
  }

  private async poll(): Promise<void> {
    const followed = [...this.feeds.values()].filter((feed) => !feed.writer);
    if (this.polls++ % POLLS_PER_ANNOUNCEMENT === 0) this.watch(followed, false);
    this.watchers.expire();
    // Whoever wrote these may have started after our last announcement.
    this.watch(await this.catchUp(followed), true);
  }

  /** Returns the feeds that were behind. */
  private async catchUp(feeds: readonly Feed[]): Promise<Feed[]> {
    const seqs = feeds.length > 0 ? await this.system.seqs(feeds.map((feed) => feed.session)) : [];
    return feeds.filter((feed, i) => {
      const seq = seqs[i] ?? -1;
      if (seq < 0) for (const listener of feed.listeners) listener.fail(notFound('session', feed.session.id));
      if (seq > feed.seq) this.relay(feed, seq, []);
      return seq > feed.seq;
    });
  }

  private relay(feed: Feed, seq: number, events: readonly LiveEvent[]): void {
    const deliver = async (): Promise<void> => {
      while (feed.seq < seq && !feed.writer) {
        const page = (await this.journal.page(feed.session, feed.seq, seq)).events;
        if (!feed.writer) feed.push(page);
      }
      // A delta from before the feed's position may belong to a message that has since been stored.
      const fitting = events.filter((event) => (isDelta(event) ? feed.seq === seq && !feed.writer : feed.seq >= seq));
      if (!feed.push(fitting)) this.watch([feed], true);
    };
    feed.relaying = feed.relaying
      .then(deliver)
      .catch((err: unknown) => logTrouble(this.logger, err, 'relaying events failed'));
  }
}
