import { createHash, type Hash } from 'node:crypto';
import type { ModelRequest, Part } from '#core';

/**
 * Providers bind signed reasoning to the prompt before it, and refuse it under another. So what is to be replayed
 * records a digest of that prompt. Nothing is hashed for a session that has no signatures.
 */
export class Prefix {
  readonly #request: ModelRequest;
  readonly #context: unknown;
  #hash: Hash | undefined;
  #hashed = 0;

  /** `earlier` is of a request that this one only adds messages to. */
  constructor(request: ModelRequest, context: unknown, earlier?: Prefix) {
    this.#request = request;
    this.#context = context;
    if (earlier && earlier.#hash) [this.#hash, this.#hashed] = [earlier.#hash.copy(), earlier.#hashed];
  }

  /** Whether the message at `index` was made under the prompt that now precedes it. Ask in ascending order. */
  holds(index: number, parts: readonly Part[]): boolean {
    const recorded = parts.find((part) => part.replay)?.replay?.prefix;
    return recorded === undefined || recorded === this.#digest(index);
  }

  /** Marks the parts of the reply to this request. */
  stamp(parts: Part[]): Part[] {
    if (!parts.some((part) => part.replay)) return parts;
    const prefix = this.#digest(this.#request.messages.length);
    return parts.map((part) => (part.replay ? { ...part, replay: { ...part.replay, prefix } } : part));
  }

  #digest(count: number): string {
    const { instruction, tools, outputSchema, messages } = this.#request;
    this.#hash ??= createHash('sha256').update(
      JSON.stringify([
        this.#context,
        instruction,
        outputSchema,
        tools.map(({ name, description, inputSchema }) => [name, description, inputSchema]),
      ]),
    );
    for (const { role, parts } of messages.slice(this.#hashed, count)) this.#hash.update(JSON.stringify([role, parts]));
    this.#hashed = count;
    return this.#hash.copy().digest('base64url').slice(0, 22);
  }
}
