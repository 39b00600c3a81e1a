import type { PauseRequest } from '#core';

/** For a client that shows only text. Without its link, a sign-in cannot be made. */
export function wordsOf({ message = '', url }: Pick<PauseRequest, 'message' | 'url'>): string {
  return url && !message.includes(url) ? `${message}\n${url}`.trimStart() : message;
}
