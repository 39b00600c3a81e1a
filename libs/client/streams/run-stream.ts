import type { Answer, Run, WireEvent } from '#core';
import { KeelsonError } from '#core/errors';
import type { Connection, RequestOptions } from '../connection.ts';
import { type Conversation, EMPTY_CONVERSATION } from '../conversation/conversation.ts';
import { fold } from '../conversation/fold.ts';
import type { Channel, RunChannels } from './channel.ts';
import { Cursor } from './cursor.ts';
import { unbroken } from './unbroken.ts';

export interface RunStart extends RequestOptions {
  /** Without it, the stream begins where the answers take effect. */
  after: number | undefined;
  answers?: readonly Answer[];
  withDeltas?: boolean;
}

type RunRequests = Record<'get' | 'cancel', (id: string, options?: RequestOptions) => Promise<Run>>;

/**
 * A run's events until it ends or waits for a person. A cut stream is joined again from its cursor, with no gap or repeat
 * in the stored events or in the text. Read it once, or `close` it. Leaving it does not stop the run.
 */
export class RunStream implements AsyncIterable<WireEvent> {
  readonly invocationId: string;
  readonly #cursor: Cursor;
  /** Until one of these is seen answered, a `run.waiting` is the one that the answers are about to end. */
  readonly #answered: Set<string>;
  readonly #events: AsyncGenerator<WireEvent, void, void>;
  #conversation = EMPTY_CONVERSATION;
  #unfolded: WireEvent[] = [];
  #isTaken = false;

  constructor(
    connection: Connection,
    private readonly runs: RunRequests,
    channels: RunChannels,
    private readonly first: Channel,
    private readonly start: RunStart,
  ) {
    this.invocationId = first.invocationId;
    this.#cursor = new Cursor(start.after ?? 0);
    this.#answered = new Set(start.answers?.map(({ pauseId }) => pauseId));
    const reopen = (): Promise<Channel> => channels.attach(this.invocationId, this.#cursor.seq);
    this.#events = unbroken(connection, first, reopen, (event) => this.#pass(event), start.signal);
  }

  /** The `seq` to follow it from later. */
  get cursor(): number {
    return this.#cursor.seq;
  }

  /** The events that have been read so far, folded. The message that started the run is not among them. */
  get conversation(): Conversation {
    return (this.#conversation = fold(this.#conversation, this.#unfolded.splice(0)));
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<WireEvent, void, void> {
    if (this.#isTaken) throw new KeelsonError('stream_taken', 'A stream is read once. Use runs.follow for another.');
    this.#isTaken = true;
    for await (const event of this.#events) {
      if (event.type === 'delta' && this.start.withDeltas === false) continue;
      if (this.#unfolded.push(event) >= 1000) this.#conversation = this.conversation;
      yield event;
      if (isEnd(event)) return;
    }
  }

  /** Reads the stream to its end if nobody has begun to, and gives the run as it then stands. */
  async result(): Promise<Run> {
    if (!this.#isTaken) for await (const _event of this);
    return this.runs.get(this.invocationId, { signal: this.start.signal });
  }

  /** Cancels the run. The stream goes on to its `run.finished`. */
  cancel(options?: RequestOptions): Promise<Run> {
    return this.runs.cancel(this.invocationId, options);
  }

  /** Lets go of a stream that will not be read. To leave one that is being read, `break`, or abort its signal. */
  close(): void {
    this.#isTaken = true;
    this.first.close();
  }

  #pass(event: WireEvent): WireEvent[] {
    if (event.type === 'resume' && this.#answered.has(event.answer.pauseId)) this.#answered.clear();
    if (this.#answered.size > 0 && event.type !== 'run.finished') {
      if (event.type === 'run.waiting' || this.start.after === undefined) return [];
    }
    const fresh = this.#cursor.pass(event);
    // The server repeats the end for a reader who is past it.
    return fresh.length === 0 && isEnd(event) ? [event] : fresh;
  }
}

function isEnd({ type }: WireEvent): boolean {
  return type === 'run.finished' || type === 'run.waiting';
}
