import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

/** Ctrl-C and Ctrl-D. */
export type Key = 'interrupt' | 'end';
export type Reply = { text: string } | { key: Key };

const KEYS: Readonly<Record<number, Key>> = { 3: 'interrupt', 4: 'end' };
const HISTORY_SIZE = 500;
const DRAIN_MS = 50;

/** The terminal's keys. What is typed while no question is open is dropped, so that it cannot answer an approval unseen. */
export class Keyboard implements Disposable {
  /** Hears the keys that are pressed while no question is open. */
  onKey: (key: Key) => void = () => {};
  readonly #history: string[] = [];

  /** Unless it is held, it is taken only for a question: a single prompt may run in the background, or into a pager. */
  constructor(private readonly isHeld: boolean) {
    if (isHeld) this.#watch();
  }

  /** Pasted lines arrive together, and make one reply. `draft` is there to be edited. */
  async ask(prompt: string, { draft = '', isRemembered = false } = {}): Promise<Reply> {
    if (!this.isHeld) {
      this.#watch();
      await sleep(DRAIN_MS);
    }
    process.stdin.off('data', this.#hear);
    const history = isRemembered ? this.#history : [];
    const lines: string[] = [];
    const editor = createInterface({
      input: process.stdin,
      output: process.stderr,
      terminal: true,
      prompt,
      history,
      historySize: HISTORY_SIZE,
    });
    const reply = await new Promise<Reply>((resolve) => {
      editor.on('line', (line) => {
        lines.push(line);
        editor.setPrompt('');
        setImmediate(() => editor.line === '' && resolve({ text: lines.join('\n') }));
      });
      editor.on('SIGINT', () => resolve(editor.line && isRemembered ? { text: '' } : { key: 'interrupt' }));
      editor.on('close', () => resolve({ key: 'end' }));
      editor.prompt();
      editor.write(draft);
    });
    if ('key' in reply || editor.line) process.stderr.write('\n');
    editor.close();
    if (this.isHeld) this.#watch();
    return reply;
  }

  [Symbol.dispose](): void {
    if (this.isHeld) process.stdin.off('data', this.#hear).setRawMode(false).pause();
  }

  #watch(): void {
    process.stdin.setRawMode(true).on('data', this.#hear).resume();
  }

  readonly #hear = (bytes: Buffer): void => {
    for (const byte of bytes) if (KEYS[byte]) this.onKey(KEYS[byte]);
  };
}
