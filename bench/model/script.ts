// What the mock model says. Clients work it out too, so they can check each reply to the letter.
import { crc32 } from 'node:zlib';

export const INSTRUCTION = 'You are a helpful assistant.';

/** A user's message asks for its own reply: `tools` rounds of one call, then `tokens` that are `delay` ms apart. */
export interface Shape {
  tokens: number;
  tools?: number;
  delay?: number;
}

export const CHAT: Shape = { tokens: 100 };
export const TOOLS: Shape = { tokens: 20, tools: 3 };

export function questionOf(id: string, { tokens, tools = 0, delay = 0 }: Shape): string {
  return `id=${id} tokens=${tokens} tools=${tools} delay=${delay}`;
}

export function readQuestion(text: string): Required<Shape> & { id: string } {
  const [, id, ...numbers] = /^id=(\S+) tokens=(\d+) tools=(\d+) delay=(\d+)$/.exec(text) ?? [];
  if (!id) throw new Error(`"${text.slice(0, 80)}" is not a question of the benchmark.`);
  const [tokens, tools, delay] = numbers.map(Number);
  return { id, tokens, tools, delay };
}

/** What the model asks the tool to echo. */
export function pingOf(id: string, round: number): string {
  return `ping/${id}/${round}`;
}

/** Each server wraps a tool's result in its own way. */
export function pingIn(result: unknown): string {
  return /ping\/[\w-]+\/\d+/.exec(JSON.stringify(result))?.[0] ?? 'no ping';
}

/**
 * The answer follows from a checksum of every question, tool result and answer before it, so a server that drops or
 * alters any of them gets another text. A token has five bytes, which compress badly.
 */
export function answerTo(history: string[], tokens: number): string[] {
  let state = history.reduce((sum, text) => crc32(`${text}\n`, sum), 0);
  return Array.from({ length: tokens }, (_, index) => {
    state = (Math.imul(state, 1_103_515_245) + 12_345) >>> 0;
    return `${index === 0 ? 'A' : ' '}${((state >>> 8) % 36 ** 4).toString(36).padStart(4, '0')}`;
  });
}
