import type { KeelsonClient } from '#client/client';
import { isApiError } from '#client/errors';
import type { RunStream } from '#client/streams/run-stream';
import type { Pause, Run } from '#core';
import { tell } from '../output.ts';
import type { Key, Keyboard } from './keyboard.ts';
import { askAbout, describePause } from './questions.ts';
import type { Transcript } from './transcript.ts';

/** One run, shown as it goes, with its pauses put to the person at the keyboard. */
export class Turn {
  readonly #left = new AbortController();
  #stream: RunStream | undefined;
  #isCancelling = false;

  constructor(
    private readonly client: KeelsonClient,
    private readonly transcript: Transcript,
    private readonly keyboard?: Keyboard,
  ) {}

  /** The first Ctrl-C cancels the run. A second one, or Ctrl-D, stops watching it. */
  press(key: Key): void {
    if (key === 'end' || this.#isCancelling) return this.#left.abort();
    this.#isCancelling = true;
    this.#cancel();
  }

  /** The run once it has ended or waits for someone else, or nothing if the person left. */
  async play(open: (signal: AbortSignal) => Promise<RunStream>): Promise<Run | undefined> {
    const { signal } = this.#left;
    try {
      for (let stream = await open(signal); ;) {
        this.#stream = stream;
        // Ctrl-C may have come while the run had no id to cancel it by.
        if (this.#isCancelling) this.#cancel();
        for await (const event of stream) this.transcript.show(event);
        const run: Run = await stream.result();
        if (run.status !== 'waiting' && run.status !== 'running') return run;
        const pause = this.#isCancelling ? undefined : run.pauses[0];
        if (pause && !this.keyboard) return run;
        const resumed = pause && (await this.#answer(pause, stream));
        signal.throwIfAborted();
        if (this.#isCancelling) await stream.cancel({ signal });
        stream = resumed ?? (await this.client.runs.follow(run.invocationId, { after: stream.cursor, signal }));
      }
    } catch (error) {
      if (!signal.aborted) throw error;
      return undefined;
    } finally {
      this.transcript.flush();
    }
  }

  /** Nothing if the person pressed a key instead, or someone else answered first. */
  async #answer(pause: Pause, { invocationId, cursor: after }: RunStream): Promise<RunStream | undefined> {
    describePause(pause);
    for (;;) {
      const decision = await askAbout(pause, this.keyboard!);
      if ('key' in decision) {
        this.press(decision.key);
        return undefined;
      }
      try {
        const answers = [{ pauseId: pause.id, ...decision }];
        return await this.client.runs.resume(invocationId, answers, { after, signal: this.#left.signal });
      } catch (error) {
        if (!isApiError(error) || (error.status !== 400 && error.code !== 'pause_closed')) throw error;
        tell(error.message.replace(/^answers\[0\]\./, ''), 'red');
        if (error.code === 'pause_closed') return undefined;
      }
    }
  }

  #cancel(): void {
    this.#stream
      ?.cancel()
      .catch((error: unknown) => tell(`The run was not cancelled. ${(error as Error).message}`, 'red'));
  }
}
