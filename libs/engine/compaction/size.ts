import { tokensIn } from '#core';
import type { Transcript } from '../transcript.ts';

/** The provider's last count, and an estimate for what has come since. */
export function sizeOf({ messages, counted }: Transcript): number {
  return (counted?.tokens ?? 0) + tokensIn(messages.slice(counted?.messages));
}
