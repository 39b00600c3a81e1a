import type { SessionEvent, StoredEvent } from '#core';
import type { Envelope } from './envelope.ts';
import { EventStream } from './event-stream.ts';

export interface RunCursor {
  runId: string;
  /** The id that the request was given, if its message went to another run. */
  requestId?: string;
  /** The last `seq` that the reader has had. */
  after: number;
  /** Where the log stood when the reader came. */
  head: number;
  /** An answer is on its way to this pause, so until then the run's waiting is not the end. */
  answered?: string;
  /** Go on past `run.waiting`. */
  untilFinished?: boolean;
}

/** One run's events, out of its session's. It ends with `run.finished`, or with a `run.waiting` that still holds. */
export class RunStream extends EventStream {
  /** It changes if the request's message steers the run before it. */
  runId: string;
  /** It came to its end, or failed: it was not left by its reader. */
  isOver = false;
  private readonly requestId: string;
  private answered: string | undefined;
  private waiting: Envelope | undefined;
  private kept: StoredEvent[] | undefined;

  constructor(
    private readonly source: EventStream,
    readonly cursor: RunCursor,
  ) {
    super();
    this.runId = cursor.runId;
    this.requestId = cursor.requestId ?? cursor.runId;
    this.answered = cursor.answered;
  }

  /** Returns a list that fills with all the session's stored events, as the stream passes them. */
  keepEvents(): StoredEvent[] {
    return (this.kept ??= []);
  }

  take(): Envelope[] | undefined {
    const out: Envelope[] = [];
    while (out.length === 0) {
      const batch = this.isOver ? undefined : this.takeFromSource();
      if (!batch?.length) return batch;
      for (const envelope of batch) {
        const end = this.pass(envelope, out);
        if (!end) continue;
        this.isOver = true;
        return [...out, end];
      }
    }
    return out;
  }

  whenReady(listener: () => void): void {
    this.source.whenReady(listener);
  }

  close(): void {
    this.source.close();
  }

  private takeFromSource(): Envelope[] | undefined {
    try {
      return this.source.take();
    } catch (error) {
      this.isOver = true;
      throw error;
    }
  }

  /** Returns the event that ends the stream, if this one settles that. It is sent even if the reader has had it. */
  private pass(envelope: Envelope, out: Envelope[]): Envelope | undefined {
    const { event } = envelope;
    if (!('seq' in event)) {
      if (event.runId === this.runId) out.push(envelope);
      return undefined;
    }
    this.kept?.push(event);
    if (event.type === 'message' && event.requestId === this.requestId) this.runId = event.runId;
    if (event.runId === this.runId) {
      if (event.type === 'run.finished') return envelope;
      if (event.type === 'resume' && event.answer.pauseId === this.answered) this.answered = undefined;
      this.waiting = event.type === 'run.waiting' ? envelope : undefined;
      if (!this.waiting && event.seq > this.cursor.after && !this.isOwnMessage(event)) out.push(envelope);
    }
    return event.seq >= this.cursor.head && !this.answered && !this.cursor.untilFinished ? this.waiting : undefined;
  }

  private isOwnMessage(event: SessionEvent): boolean {
    return (
      event.type === 'message' && event.content.role === 'user' && (event.requestId ?? event.runId) === this.requestId
    );
  }
}
