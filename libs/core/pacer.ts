const SLICE_MS = 10;

/** For synchronous work that is bounded piece by piece, where a tenant chooses the number of pieces. */
export class Pacer {
  private spentMs = 0;
  private rest: Promise<void> | undefined;

  /** However many pieces come at once, other work gets its turns between them. */
  async pace<Result>(work: () => Result, signal?: AbortSignal): Promise<Result> {
    while (this.spentMs > SLICE_MS) {
      await (this.rest ??= new Promise((resolve) => setTimeout(resolve)).then(() => {
        this.spentMs = 0;
        this.rest = undefined;
      }));
      signal?.throwIfAborted();
    }
    const start = performance.now();
    try {
      return work();
    } finally {
      this.spentMs += performance.now() - start;
    }
  }
}
