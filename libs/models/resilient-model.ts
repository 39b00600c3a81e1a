import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Artifacts,
  hasCode,
  KeelsonError,
  type Meter,
  type Model,
  type ModelChunk,
  type ModelReply,
  type ModelRequest,
} from '#core';
import { Attempt, type Timeouts } from './attempt.ts';
import { ChunkQueue } from './chunk-queue.ts';
import { attributed, TransientFailure } from './failure.ts';
import { hasFiles, withFiles, withoutOlderMedia } from './media.ts';
import { estimatedUsage, finalUsage, plannedCall } from './metering.ts';
import type { Target } from './target.ts';
import { priced } from './usage.ts';

export interface RetryPolicy extends Timeouts {
  maxAttempts: number;
  delayMs: number;
  maxDelayMs: number;
}

interface Options {
  /** The model, then its fallbacks. */
  targets: readonly Target[];
  policy: RetryPolicy;
  artifacts: Artifacts;
  meter: Meter | undefined;
}

/** The one layer that retries, times out, falls back, prices and meters, whoever the provider is. */
export function resilientModel(options: Options): Model {
  return {
    contextWindow: async () => options.targets[0]?.contextWindow(),
    async *stream(request, shortcut): AsyncGenerator<ModelChunk> {
      const { signal } = request;
      signal.throwIfAborted();
      const queue = new ChunkQueue();
      const exchange = new Exchange(options, queue);
      const stop = (): void => exchange.stop(signal.reason);
      signal.addEventListener('abort', stop);
      exchange.complete(request).then(
        (reply) => queue.add({ type: 'reply', reply }),
        (error: unknown) => queue.fail(error),
      );
      try {
        for (;;) {
          const chunk = queue.take();
          if (chunk) yield chunk;
          else await queue.changed();
          if (chunk?.type === 'reply') return;
          if (chunk && chunk.type !== 'retry') queue.shortcut = shortcut;
        }
      } finally {
        signal.removeEventListener('abort', stop);
        stop();
      }
    },
  };
}

class Exchange {
  readonly #options: Options;
  readonly #queue: ChunkQueue;
  /** The attempt, or the wait after one. */
  #current: { abort(reason: unknown): void } | undefined;
  #stopped = false;
  /** The meter's, which no other model would change. */
  #refusal: unknown;

  constructor(options: Options, queue: ChunkQueue) {
    this.#options = options;
    this.#queue = queue;
  }

  stop(reason: unknown): void {
    this.#stopped = true;
    this.#queue.fail(reason);
    this.#current?.abort(reason);
  }

  async complete(original: ModelRequest): Promise<ModelReply> {
    const { targets, artifacts } = this.#options;
    const request = hasFiles(original) ? await withFiles(original, artifacts) : original;
    const failures: KeelsonError[] = [];
    for (const target of targets) {
      if (this.#stopped) break;
      const previous = failures.at(-1);
      if (previous) this.#queue.add({ type: 'retry', reason: `${previous.message}; falling back to ${target.name}` });
      try {
        return await this.#persist(target, request);
      } catch (error) {
        if (error === this.#refusal && !hasCode(error, 'price_unknown')) throw error;
        failures.push(attributed(error, target.name, target.secrets));
      }
    }
    // The code is that of the model that was asked for, since that is the one to put right.
    throw new KeelsonError(failures[0]?.code ?? 'cancelled', failures.map(({ message }) => message).join('; then '));
  }

  async #persist(target: Target, request: ModelRequest): Promise<ModelReply> {
    const { policy } = this.#options;
    for (let tries = 1; ; tries++) {
      try {
        return await this.#try(target, request);
      } catch (error) {
        // A file that the provider refuses stays in the log, and would otherwise fail every later turn.
        const lighter = hasCode(error, 'unsupported_content') ? withoutOlderMedia(request) : undefined;
        const mayPass = error instanceof TransientFailure && tries < policy.maxAttempts;
        if (this.#stopped || !(lighter || mayPass)) throw error;
        this.#queue.add({ type: 'retry', reason: attributed(error, target.name, target.secrets).message });
        if (lighter) return this.#persist(target, lighter);
        const wait = new AbortController();
        this.#current = wait;
        await sleep(delayAfter(tries, error, policy), undefined, { signal: wait.signal });
      }
    }
  }

  async #try(target: Target, request: ModelRequest): Promise<ModelReply> {
    const { policy, meter } = this.#options;
    const settle = await meter?.(plannedCall(request, target)).catch((error: unknown) => {
      throw (this.#refusal = error);
    });
    if (this.#stopped) {
      settle?.(undefined);
      throw new KeelsonError('cancelled', 'was not called');
    }
    const attempt = new Attempt(this.#queue, policy, request.streamsArguments);
    this.#current = attempt;
    try {
      const completion = await attempt.run(() => target.call(request, attempt));
      const usage = priced(completion.usage, target.price);
      settle?.(completion.usage ? finalUsage(target, usage) : estimatedUsage(request, target, attempt.written ?? 0));
      return { ...completion, model: target.name, usage };
    } catch (error) {
      const wasAtWork = attempt.written !== undefined || this.#stopped || hasCode(error, 'model_timeout');
      settle?.(wasAtWork ? estimatedUsage(request, target, attempt.written ?? 0) : undefined);
      throw error;
    }
  }
}

/** Jitter keeps the runs that failed together from coming back together. */
function delayAfter(tries: number, error: unknown, policy: RetryPolicy): number {
  const retryAfterMs = error instanceof TransientFailure ? error.retryAfterMs : undefined;
  const backoff = policy.delayMs * 2 ** (tries - 1) * (0.75 + Math.random() / 2);
  return Math.min(Math.max(backoff, retryAfterMs ?? 0), policy.maxDelayMs);
}
