import { KeelsonError } from '#core';
import type { ChunkQueue } from './chunk-queue.ts';
import { TransientFailure } from './failure.ts';

export interface Timeouts {
  firstTokenMs: number;
  silenceMs: number;
}

/** Several times what any model writes at once. An answer is parsed, stored and sent on the event loop. */
const MAX_CHARACTERS = 4_000_000;

/** One try at one model: where its tokens go, and the clock that gives up on it. */
export class Attempt {
  readonly #queue: ChunkQueue;
  readonly #timeouts: Timeouts;
  readonly #streamsArguments: boolean;
  readonly #began = performance.now();
  readonly #controller = new AbortController();
  #reject: ((reason: unknown) => void) | undefined;
  #timer: NodeJS.Timeout | undefined;
  #lastProgress: number | undefined;
  #characters = 0;

  constructor(queue: ChunkQueue, timeouts: Timeouts, streamsArguments = false) {
    this.#streamsArguments = streamsArguments;
    this.#queue = queue;
    this.#timeouts = timeouts;
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** How much the model has written, or undefined if it has not begun. */
  get written(): number | undefined {
    return this.#lastProgress === undefined ? undefined : this.#characters;
  }

  /** Fails as soon as the attempt is aborted, whether or not `work` heeds the signal. */
  async run<Result>(work: () => Promise<Result>): Promise<Result> {
    try {
      return await new Promise<Result>((resolve, reject) => {
        this.#reject = reject;
        this.#watch(Math.min(this.#timeouts.firstTokenMs, this.#timeouts.silenceMs));
        work().then(resolve, reject);
      });
    } catch (error) {
      this.#controller.abort(error);
      throw error;
    } finally {
      this.#reject = undefined;
      clearTimeout(this.#timer);
    }
  }

  abort(reason: unknown): void {
    this.#reject?.(reason);
    this.#reject = undefined;
  }

  /** Drops the connection without failing the attempt. */
  hangUp(): void {
    this.#controller.abort();
  }

  emit(type: 'text' | 'reasoning', text: string): void {
    if (text === '') return;
    this.progress(text.length);
    if (this.#reject) this.#queue.addTokens(type, text);
  }

  /** Whoever reads the call reports its progress, whether or not it is streamed. */
  emitArguments(index: number, name: string, text: string): void {
    if (this.#streamsArguments && text !== '' && this.#reject)
      this.#queue.addArguments({ type: 'arguments', index, name, text });
  }

  /** Voids the tokens so far, for a model that does its own retrying. */
  restart(reason: string): void {
    if (this.#reject) this.#queue.add({ type: 'retry', reason });
  }

  /** The model produced something. Keep-alives do not count, or a stuck provider would never time out. */
  progress(characters = 0): void {
    if ((this.#characters += characters) > MAX_CHARACTERS && this.#reject) {
      this.abort(new KeelsonError('model_error', `wrote more than ${MAX_CHARACTERS} characters in one answer`));
    }
    this.#lastProgress = performance.now();
  }

  #watch(delay: number): void {
    this.#timer = setTimeout(() => this.#expire(), delay);
  }

  /** Tokens only note the time; the timer is moved when it fires. */
  #expire(): void {
    const { firstTokenMs, silenceMs } = this.#timeouts;
    const hasBegun = this.#lastProgress !== undefined;
    const left = (this.#lastProgress ?? this.#began) + (hasBegun ? silenceMs : firstTokenMs) - performance.now();
    if (left > 0) return this.#watch(Math.min(left, silenceMs));
    const fault = hasBegun
      ? `fell silent for ${silenceMs / 1000} s`
      : `did not begin to answer in ${firstTokenMs / 1000} s`;
    this.abort(new TransientFailure('model_timeout', fault));
  }
}
