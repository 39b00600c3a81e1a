const MARK = '[redacted]';
/** Shorter texts would blot out ordinary words. It is also the width of the window that the search rolls. */
export const MIN_SECRET_CHARS = 8;
/** Comparisons for each character. Only a text that was made to resemble a secret over and over needs more. */
const EFFORT = 16;
const SPARE_EFFORT = 65_536;
const FILTER_BITS = 12;
/** A secret has dozens of forms, so past this many characters of secrets, the rest are sought only as they are. */
const MAX_ENCODED_CHARS = 128_000;
const MIN_COST_CHARS = 250;

/** Strikes secrets, in the forms in which servers repeat them, from text. It takes time linear in the text. */
export class Redactor {
  /** By the hash of their first characters, longest first. */
  readonly #forms = new Map<number, string[]>();
  readonly #filter = new Uint8Array(2 ** FILTER_BITS);
  readonly #openings = new Set<string>();
  #effort = 0;

  constructor(secrets: Iterable<string>) {
    const long = [...new Set(secrets)].filter((secret) => secret.length >= MIN_SECRET_CHARS);
    let room = MAX_ENCODED_CHARS;
    const forms = long.flatMap((secret) =>
      (room -= Math.max(secret.length, MIN_COST_CHARS)) < 0 ? secret : formsOf(secret),
    );
    for (const form of [...new Set(forms)].toSorted((a, b) => b.length - a.length)) {
      let hash = 0;
      for (let i = 0; i < MIN_SECRET_CHARS; i++) {
        hash = roll(hash, form.charCodeAt(i));
        this.#openings.add(form.slice(0, i + 1));
      }
      this.#filter[slotOf(hash)] = 1;
      if (!this.#forms.get(hash)?.push(form)) this.#forms.set(hash, [form]);
    }
  }

  text(text: string): string {
    return this.json(text);
  }

  /** Every string, key and number of a JSON value. */
  json<Value>(value: Value): Value {
    this.#effort = SPARE_EFFORT;
    return this.#forms.size === 0 ? value : (this.#walk(value) as Value);
  }

  /** For text that comes in pieces. `held` may be the start of a secret, and belongs in front of the next piece. */
  piece(text: string): { clean: string; held: string } {
    this.#effort = SPARE_EFFORT;
    return this.#scan(text, true);
  }

  #walk(value: unknown): unknown {
    if (typeof value === 'string') return this.#scan(value, false).clean;
    if (typeof value === 'number') return this.#walk(String(value)) === MARK ? MARK : value;
    if (typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) return value.map((item: unknown) => this.#walk(item));
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [this.#walk(key), this.#walk(item)]));
  }

  #scan(text: string, goesOn: boolean): { clean: string; held: string } {
    if (this.#forms.size === 0) return { clean: text, held: '' };
    let clean = '';
    let done = 0;
    this.#effort += EFFORT * text.length;
    const holdFrom = (start: number): { clean: string; held: string } => ({
      clean: clean + text.slice(done, start),
      held: text.slice(start),
    });
    for (let end = 0, hash = 0; end < text.length; end++) {
      hash = roll(hash, text.charCodeAt(end));
      const start = end + 1 - MIN_SECRET_CHARS;
      if (this.#filter[slotOf(hash)] === 0 || start < done) continue;
      for (const form of this.#forms.get(hash) ?? []) {
        let same = 0;
        while (same < form.length && form.charCodeAt(same) === text.charCodeAt(start + same)) same++;
        if ((this.#effort -= same + 1) < 0) return { clean: MARK, held: '' };
        if (same === form.length) {
          clean += text.slice(done, start) + MARK;
          done = start + same;
          break;
        }
        if (goesOn && start + same === text.length) return holdFrom(start);
      }
    }
    for (let start = Math.max(done, text.length - MIN_SECRET_CHARS); goesOn && start < text.length; start++)
      if (this.#openings.has(text.slice(start))) return holdFrom(start);
    return holdFrom(text.length);
  }
}

/** After eight steps, a character has left the 32 bits. */
function roll(hash: number, code: number): number {
  return (hash << 4) ^ code;
}

function slotOf(hash: number): number {
  return Math.imul(hash, 0x9e3779b1) >>> (32 - FILTER_BITS);
}

function formsOf(secret: string): string[] {
  const bytes = Buffer.from(secret);
  // The second is how a server reads a header that is not ASCII.
  const written = [...new Set([secret, bytes.toString('latin1')])].flatMap((text) => [text, ...jsonForms(text)]);
  return [...written, ...[secret, ...base64Forms(bytes)].flatMap((text) => [text, ...urlForms(text)])];
}

/** Encoders differ in what they escape: PHP's slashes, Python's all but ASCII, Go's the characters of HTML. */
function jsonForms(secret: string): string[] {
  const plain = JSON.stringify(secret).slice(1, -1);
  const escaped = (pattern: RegExp): string =>
    plain.replaceAll(pattern, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
  const ascii = escaped(/[^ -~]/g);
  return [plain, ascii, ascii.replaceAll('/', '\\/'), escaped(/[<>&]/g)];
}

function urlForms(secret: string): string[] {
  const component = encodeURIComponent(secret.toWellFormed());
  const strict = component.replaceAll(/[!'()*]/g, (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`);
  const forms = [
    component,
    strict,
    strict.replaceAll('%20', '+'),
    strict.replaceAll('%2F', '/'),
    new URLSearchParams([['', secret]]).toString().slice(1),
  ];
  return forms.flatMap((form) => [form, form.replaceAll(/%../g, (escape) => escape.toLowerCase())]);
}

/** On its own, and at each of the three offsets inside longer data, less the characters that its neighbours share. */
function base64Forms(bytes: Buffer): string[] {
  return (['base64', 'base64url'] as const).flatMap((alphabet) => [
    bytes.toString(alphabet),
    ...[0, 1, 2].map((offset) =>
      Buffer.concat([Buffer.alloc(offset), bytes])
        .toString(alphabet)
        .slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + bytes.length) * 4) / 3)),
    ),
  ]);
}
