import type { ArgumentsDelta, Delta, LiveEvent, SessionEvent, StoredEvent } from '#core';
import type { Session } from '#store/session';
import { Envelope } from './envelope.ts';

export type LiveDelta = Extract<LiveEvent, Delta | ArgumentsDelta>;

export interface FeedListener {
  offer(envelopes: readonly Envelope[]): void;
  fail(error: unknown): void;
}

export function topicOf({ tenant, key }: Session): string {
  return `${tenant}/${key}`;
}

/** Whether it adds to a message's text, its reasoning, or the arguments of one of its calls. */
export function isDelta(event: SessionEvent): event is LiveDelta {
  return event.type === 'delta' || event.type === 'tool.args';
}

export function draftKey(id: string, part: Delta['kind'] | ArgumentsDelta['index']): string {
  return `${part}:${id}`;
}

export function keyOfDelta(delta: LiveDelta): string {
  return draftKey(delta.id, delta.type === 'delta' ? delta.kind : delta.index);
}

/** One session's events in this process, in order, whether they are written here or elsewhere. */
export class Feed {
  readonly topic: string;
  readonly listeners = new Set<FeedListener>();
  /** The text so far of each unfinished message, as one delta from its start. */
  private readonly drafts = new Map<string, LiveDelta>();
  /** The token under which this process writes the session, while it does. */
  writer: string | undefined;
  /** Work that reads the log on the feed's behalf, one piece after another. */
  relaying: Promise<void> = Promise.resolve();

  constructor(
    readonly session: Session,
    public seq: number,
  ) {
    this.topic = topicOf(session);
  }

  /** Copies, since a draft goes on growing. */
  draftsSoFar(): LiveDelta[] {
    return Array.from(this.drafts.values(), (draft) => ({ ...draft }));
  }

  /** A new writer begins each unfinished message anew. */
  beginWriting(token: string): void {
    this.writer = token;
    this.drafts.clear();
  }

  /** Skips what it has had. Returns false if a delta left a gap, so that the text so far must be asked for. */
  push(events: readonly SessionEvent[]): boolean {
    const envelopes: Envelope[] = [];
    let isWhole = true;
    for (const event of events) {
      if ('seq' in event) {
        if (event.seq !== this.seq + 1) continue;
        this.seq++;
        this.settleDrafts(event);
      } else if (isDelta(event) && !this.extendDraft(event)) {
        isWhole = false;
        continue;
      }
      envelopes.push(new Envelope(event));
    }
    if (envelopes.length > 0) for (const listener of this.listeners) listener.offer(envelopes);
    return isWhole;
  }

  private extendDraft(delta: LiveDelta): boolean {
    const key = keyOfDelta(delta);
    const draft = this.drafts.get(key);
    const known = draft?.text.length ?? 0;
    if (delta.offset > known) return false;
    if (draft) draft.text += delta.text.slice(known - delta.offset);
    else this.drafts.set(key, { ...delta });
    return true;
  }

  private settleDrafts(event: StoredEvent): void {
    for (const [key, draft] of this.drafts) {
      const endsRun = event.type === 'run.finished' && event.runId === draft.runId;
      const endsAttempt = (event.type === 'retry' || event.type === 'agent.finished') && event.scope === draft.scope;
      if (event.id === draft.id || endsRun || endsAttempt) this.drafts.delete(key);
    }
  }
}
