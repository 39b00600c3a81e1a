import { KeelsonError } from './errors.ts';
import type { Json } from './json.ts';

// Parsing holds up every other request, and its cost follows these counts more than the bytes. A key costs the most.
const MAX_VALUES = 500_000;
const MAX_KEYS = 100_000;
/** Deeper values would overflow the stack of whatever walks them next. */
const MAX_DEPTH = 64;

const [QUOTE, BACKSLASH, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT, COMMA, COLON, NEWLINE] =
  new TextEncoder().encode('"\\[]{},:\n');

/** Bounds JSON from outside before it is parsed, which would build all of it first. */
export class JsonMeter {
  values = 0;
  #keys = 0;
  #depth = 0;
  #isInString = false;
  #isEscaped = false;
  readonly #maxDepth: number;

  constructor(maxDepth = MAX_DEPTH) {
    this.#maxDepth = maxDepth;
  }

  /** Takes the next piece of a text, or of a stream of texts that each count alone. Throws `too_large` or `too_deep`. */
  add(piece: string | Uint8Array): this {
    for (let i = 0; i < piece.length; i++) {
      const char = typeof piece === 'string' ? piece.charCodeAt(i) : piece[i];
      if (this.#isEscaped) this.#isEscaped = false;
      else if (this.#isInString) {
        this.#isEscaped = char === BACKSLASH;
        // No string holds a line's end, so a stray quote between a stream's texts does no lasting harm.
        this.#isInString = char !== QUOTE && char !== NEWLINE;
      } else if (char === QUOTE) this.#isInString = true;
      else if (char === OPEN_LIST || char === OPEN_OBJECT) this.#open();
      else if (this.#depth === 0) continue;
      else if (char === CLOSE_LIST || char === CLOSE_OBJECT) this.#depth--;
      else if (char === COMMA) this.#countValue();
      else if (char === COLON && ++this.#keys > MAX_KEYS) throw tooMany(`${MAX_KEYS} keys`);
    }
    return this;
  }

  #open(): void {
    if (this.#depth === 0) this.values = this.#keys = 0;
    if (++this.#depth > this.#maxDepth)
      throw new KeelsonError('too_deep', `JSON may be nested ${this.#maxDepth} deep.`);
    this.#countValue();
  }

  #countValue(): void {
    if (++this.values > MAX_VALUES) throw tooMany(`${MAX_VALUES} values`);
  }
}

function tooMany(limit: string): KeelsonError {
  return new KeelsonError('too_large', `JSON may have ${limit} in all. A larger document must be sent as text.`);
}

/** Gives nothing for text that is not JSON, or that is past the bounds. */
export function parseIfJson(text: string, maxDepth?: number): Json | undefined {
  try {
    new JsonMeter(maxDepth).add(text);
    return JSON.parse(text) as Json;
  } catch {
    return undefined;
  }
}
