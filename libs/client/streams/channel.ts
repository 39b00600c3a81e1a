import type { z } from 'zod';
import type { Answer, RunRequest, WireEvent } from '#core';

/** One connection's worth of a stream. It ends or throws when it is cut. */
export interface Channel extends AsyncIterable<WireEvent> {
  /** Empty for a session's stream. */
  invocationId: string;
  close(): void;
}

/** A transport's ways into a run. Each is one attempt, which resolves when the server has accepted it. */
export interface RunChannels {
  start(sessionId: string, request: z.input<typeof RunRequest>, idempotencyKey: string): Promise<Channel>;
  resume(invocationId: string, answers: readonly Answer[]): Promise<Channel>;
  attach(invocationId: string, after: number): Promise<Channel>;
}

/** A connection that died without a word looks like one with nothing to say, so no wait on it is endless. */
export async function unlessSilent<Result>(work: Promise<Result>, ms: number, giveUp: () => void): Promise<Result> {
  const timer = setTimeout(giveUp, ms);
  try {
    return await work;
  } finally {
    clearTimeout(timer);
  }
}
