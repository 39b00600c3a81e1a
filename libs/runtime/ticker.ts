import { hasCode } from '#core';
import type { Logger } from '#platform/logger';

/** Tickers of one interval share a timer, so that an idle process wakes once for all of them, and they can share a query. */
const beats = new Map<number, { timer: NodeJS.Timeout; ticks: Set<() => void> }>();

/** Returns what takes `tick` off the beat. */
function onBeat(intervalMs: number, tick: () => void): () => void {
  let beat = beats.get(intervalMs);
  if (!beat) {
    const ticks = new Set<() => void>();
    beat = { ticks, timer: setInterval(() => ticks.forEach((each) => each()), intervalMs).unref() };
    beats.set(intervalMs, beat);
  }
  const { ticks, timer } = beat;
  ticks.add(tick);
  return () => {
    if (!ticks.delete(tick) || ticks.size > 0) return;
    clearInterval(timer);
    beats.delete(intervalMs);
  };
}

/** Repeats background work, never twice at once. A round that fails is left to the next. */
export class Ticker {
  private leaveBeat: (() => void) | undefined;
  private round: Promise<void> | undefined;

  constructor(
    private readonly name: string,
    private readonly work: () => Promise<void>,
    private readonly logger: Logger,
  ) {}

  /** The first round comes within `intervalMs`. */
  start(intervalMs: number): void {
    this.leaveBeat = onBeat(intervalMs, () => {
      this.round ??= this.work()
        .catch((err: unknown) => logTrouble(this.logger, err, `${this.name} failed`))
        .finally(() => (this.round = undefined));
    });
  }

  async stop(): Promise<void> {
    this.leaveBeat?.();
    await this.round;
  }
}

/** For work that is tried again anyway: an outage would otherwise fill the log. */
export function logTrouble(logger: Logger, err: unknown, message: string): void {
  logger[hasCode(err, 'unavailable') || hasCode(err, 'not_found') ? 'debug' : 'error']({ err }, message);
}
