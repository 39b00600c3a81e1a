import type { ArgumentsChunk, ModelChunk, TokenChunk } from '#core';

/** Chunks on their way to the one consumer. Tokens that it has not taken yet are joined. */
export class ChunkQueue {
  readonly #chunks: ModelChunk[] = [];
  #failure: { error: unknown } | undefined;
  #wake: (() => void) | undefined;
  #isDue = false;
  /** Once set, it gets the tokens that find the consumer waiting, who then need not wake. */
  shortcut: ((tokens: TokenChunk) => void) | undefined;

  addTokens(type: 'text' | 'reasoning', text: string): void {
    const last = this.#chunks.at(-1);
    if (last?.type === type) last.text += text;
    else this.add({ type, text });
  }

  addArguments(chunk: ArgumentsChunk): void {
    const last = this.#chunks.at(-1);
    if (last?.type === 'arguments' && last.index === chunk.index) last.text += chunk.text;
    else this.add(chunk);
  }

  add(chunk: ModelChunk): void {
    this.#chunks.push(chunk);
    this.#notify();
  }

  fail(error: unknown): void {
    this.#failure ??= { error };
    this.#notify();
  }

  /** A failure is thrown once the chunks before it have been taken. */
  take(): ModelChunk | undefined {
    if (this.#failure && this.#chunks.length === 0) throw this.#failure.error;
    return this.#chunks.shift();
  }

  changed(): Promise<void> {
    return new Promise((resolve) => {
      this.#wake = resolve;
    });
  }

  /** The next tick comes after the pending promises, so all the tokens of one network read are in by then. */
  #notify(): void {
    if (!this.#wake || this.#isDue) return;
    this.#isDue = true;
    process.nextTick(this.#deliver);
  }

  readonly #deliver = (): void => {
    const [first] = this.#chunks;
    const isTokens = this.#chunks.length === 1 && (first?.type === 'text' || first?.type === 'reasoning');
    if (isTokens && this.shortcut && !this.#failure) {
      this.#chunks.pop();
      try {
        this.shortcut(first);
      } catch (error) {
        this.#failure = { error };
      }
    }
    this.#isDue = false;
    if (this.#chunks.length === 0 && !this.#failure) return;
    this.#wake?.();
    this.#wake = undefined;
  };
}
