import { unixTime } from '#core';
import { Pacer } from '#core/pacer';

const BUSY_MS = 10;
const PATIENCE_MS_PER_EVENT = 10;
const MAX_PATIENCE_MS = 60_000;

/** Tells the executions of one session when to go on. */
export class Wakeups {
  /** Counts the answers, task results and deadlines that may have unblocked something. */
  arrivals = 0;
  private deadline: number | undefined;
  private readonly listeners = new Set<() => void>();
  private readonly timers = new Map<number, ReturnType<typeof setTimeout>>();
  private breathedAt = 0;
  private readonly pacer = new Pacer();
  private readonly awaited = new Map<string, () => void>();

  /** `isPatient`: calls may wait in place for their workers. */
  constructor(private isPatient = false) {}

  /** A result that `call` is waiting for concerns nobody else. */
  arrived(call = ''): void {
    const resume = this.awaited.get(call);
    if (resume) return resume();
    this.arrivals++;
    for (const listener of this.listeners) listener();
  }

  /**
   * Waits for a worker's result, for a while. A call that blocks costs a new walk of its run, so the larger the run, the
   * longer the wait: a small one lets go of its session at once, and a large one is not walked again for each result.
   */
  async awaitResult(call: string, runEvents: number, signal: AbortSignal): Promise<void> {
    if (!this.isPatient || signal.aborted) return;
    const { promise, resolve } = Promise.withResolvers<void>();
    const resume = (): void => resolve();
    const timer = setTimeout(resume, Math.min(runEvents * PATIENCE_MS_PER_EVENT, MAX_PATIENCE_MS));
    signal.addEventListener('abort', resume);
    this.awaited.set(call, resume);
    await promise;
    this.awaited.delete(call);
    signal.removeEventListener('abort', resume);
    clearTimeout(timer);
  }

  stopWaiting(): void {
    this.isPatient = false;
    for (const resume of this.awaited.values()) resume();
  }

  /** Returns a function that stops listening. */
  onArrival(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** A blocked execution is to run again by this time, in unix seconds. */
  wakeBy(time: number): void {
    this.deadline = Math.min(time, this.deadline ?? time);
    const at = Math.ceil(time * 100) / 100;
    if (!this.timers.has(at))
      this.timers.set(
        at,
        setTimeout(() => this.arrived(), (at - unixTime()) * 1000 + 2),
      );
  }

  /** Lets other work have its turn, so that a long stretch with nothing to wait for does not hold up the process. */
  breathe(): Promise<void> | undefined {
    if (performance.now() - this.breathedAt < BUSY_MS) return undefined;
    return new Promise((resolve) => setTimeout(resolve)).then(() => void (this.breathedAt = performance.now()));
  }

  /** For work whose cost a definition decides. However many lanes bring some at once, other work gets its turns between. */
  pace<Result>(work: () => Result, signal: AbortSignal): Promise<Result> {
    return this.pacer.pace(work, signal);
  }

  /** Call it when a walk has ended. Returns its deadline. */
  reset(): number | undefined {
    const { deadline } = this;
    for (const timer of this.timers.values()) clearTimeout(timer);
    this.timers.clear();
    this.deadline = undefined;
    return deadline;
  }
}
