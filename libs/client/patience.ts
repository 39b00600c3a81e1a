import { ApiError, NetworkError } from './errors.ts';

/** The server is away, and may have acted before it went. */
export function isOutage(error: unknown): boolean {
  return (
    error instanceof NetworkError || (error instanceof ApiError && /^(unavailable|shutting_down)$/.test(error.code))
  );
}

/** The request was turned away before it did anything. A budget does not come back in seconds. */
export function isThrottled(error: unknown): boolean {
  if (!(error instanceof ApiError) || error.code === 'budget_exceeded') return false;
  return error.status === 429 || /^(rate_limited|queue_full|too_many_runs)$/.test(error.code);
}

/** Spaces out attempts, and gives up when failures have gone on too long. */
export class Patience {
  #failingSince: number | undefined;

  constructor(
    private readonly limitMs: number,
    private readonly signal: AbortSignal | undefined,
  ) {}

  renew(): void {
    this.#failingSince = undefined;
  }

  /** Throws the error if trying again cannot help, or if the server asks for a longer wait than is left. */
  async waitAfter(error: unknown, mayPass: boolean): Promise<void> {
    const { signal } = this;
    signal?.throwIfAborted();
    const elapsed = Date.now() - (this.#failingSince ??= Date.now());
    const asked = (error instanceof ApiError && error.retryAfterMs) || 0;
    if (!mayPass || elapsed + asked >= this.limitMs) throw error;
    const backoff = Math.min(2000, 100 + elapsed / 2) * (0.5 + Math.random());
    await new Promise<void>((resolve) => {
      const timer = setTimeout(wake, asked + backoff);
      function wake(): void {
        clearTimeout(timer);
        signal?.removeEventListener('abort', wake);
        resolve();
      }
      signal?.addEventListener('abort', wake);
    });
    signal?.throwIfAborted();
  }
}
