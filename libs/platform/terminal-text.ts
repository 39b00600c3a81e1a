/** Control characters but for tab and line feed, and the overrides that make a terminal show text in another order. */
const UNPRINTABLE = /[^\P{Cc}\t\n]|[\u202A-\u202E\u2066-\u2069]/gu;

/**
 * Text that a terminal shows and does not obey. Each character is judged alone, so a sequence that is split across
 * the pieces of a stream is harmless too. The escapes are JSON's, so JSON stays valid and keeps its value.
 */
export function printable(text: string): string {
  return text
    .replaceAll('\r', '')
    .replaceAll(UNPRINTABLE, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
