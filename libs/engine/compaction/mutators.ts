import { callsOf, isJsonObject, type Keeping, type Mutator, type Part, type PromptMessage, tokensIn } from '#core';
import { isFromUser } from '../note.ts';

const DEFAULT_KEPT = 10;

/** Some providers need the reasoning of the turn that is under way, so that stays. */
export const dropReasoning: Mutator = {
  name: 'drop_reasoning',
  mutate(messages) {
    const turn = messages.findLastIndex(({ role }) => role === 'user');
    return messages.flatMap((message, i) => (i < turn ? without(message, (part) => 'reasoning' in part) : message));
  },
};

/** The last step stays, or the model would make its mistake again. So does an unknown outcome, which it must know of. */
export const dropFailedCalls: Mutator = {
  name: 'drop_failed_calls',
  mutate(messages) {
    const failedIn = (i: number): string[] => (i < messages.length - 1 ? messages[i]!.parts.flatMap(failedCallId) : []);
    return messages.flatMap((message, i) => {
      const failed = failedIn(message.role === 'model' ? i + 1 : i);
      const idOf = (part: Part): string =>
        'functionCall' in part ? part.functionCall.id : 'functionResponse' in part ? part.functionResponse.id : '';
      return without(message, (part) => failed.includes(idOf(part)));
    });
  },
};

export interface Split {
  older: PromptMessage[];
  /** The pinned older ones, then the recent ones. */
  kept: PromptMessage[];
}

/** Cuts between whole steps. The user's latest message always stays, however many calls have followed it. */
export function split(
  messages: readonly PromptMessage[],
  { keep = DEFAULT_KEPT, pinned = [] }: Keeping,
  maxTokens: number,
): Split {
  let cut = messages.length - 1;
  let tokens = tokensIn(messages.slice(cut));
  while (
    cut > Math.max(messages.length - keep, messages.length / 2) &&
    (tokens += tokensIn([messages[cut - 1]!])) <= maxTokens
  )
    cut--;
  if (messages[cut]?.role === 'function') cut += cut === messages.length - 1 ? -1 : 1;
  const request = messages.findLastIndex(isFromUser);
  // Such as another agent's answer, which is what this one works on.
  const latest = messages.findLastIndex(({ role, isSummary }) => role === 'user' && !isSummary);
  const isKept = (message: PromptMessage, i: number): boolean => {
    if (i >= cut || i === request || i === latest) return true;
    if (message.isSummary) return pinned.includes('summary');
    if (message.role === 'user') return isFromUser(message) && pinned.includes('user');
    return callsOf(messages[message.role === 'function' ? i - 1 : i]!.parts).some(({ name }) => pinned.includes(name));
  };
  return { older: messages.filter((message, i) => !isKept(message, i)), kept: messages.filter(isKept) };
}

function without(message: PromptMessage, isDropped: (part: Part) => boolean): PromptMessage[] {
  const parts = message.parts.filter((part) => !isDropped(part));
  if (parts.length === message.parts.length) return [message];
  return parts.some((part) => !('reasoning' in part)) ? [{ ...message, parts }] : [];
}

function failedCallId(part: Part): string[] {
  if (!('functionResponse' in part)) return [];
  const { id, response } = part.functionResponse;
  const hasFailed = isJsonObject(response) && typeof response.error === 'string' && typeof response.code === 'string';
  return hasFailed && !JSON.stringify(response.error).includes('outcome is unknown') ? [id] : [];
}
