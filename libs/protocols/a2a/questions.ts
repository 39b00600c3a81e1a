import type { Part } from '@a2a-js/sdk';
import {
  Answer,
  isJsonObject,
  JsonObject,
  KeelsonError,
  parseWith,
  type Pause,
  ResumeRequest,
  toJson,
  takesReply,
} from '#core';
import { z } from 'zod';
import { wordsOf } from '../pause-words.ts';
import { dataIn, textIn, textPart, valuePart } from './parts.ts';

const DECISIONS = new Map<string, Answer['decision']>([
  ['approve', 'approve'],
  ['yes', 'approve'],
  ['deny', 'deny'],
  ['no', 'deny'],
]);

const Listed = z.object({
  pauses: z
    .array(
      z.object({
        id: Answer.shape.pauseId,
        kind: z.enum(['approval', 'input', 'client_tool', 'auth']),
        by: z.enum(['staff', 'user']),
        message: z.string().optional(),
        url: z
          .url({ protocol: /^https?$/ })
          .optional()
          .catch(undefined),
        schema: JsonObject.optional(),
        call: z.object({ name: z.string(), args: JsonObject }),
      }),
    )
    .min(1)
    .max(1000),
});
export type ListedPause = z.infer<typeof Listed>['pauses'][number];

/** Words for any client, and the pauses themselves for one that can answer each. */
export function questionParts(pauses: readonly Pause[]): Part[] {
  return [textPart(pauses.map(wordingOf).join('\n\n')), valuePart(toJson({ pauses }))];
}

/** What `questionParts` listed, if another Keelson asks. */
export function pausesIn(parts: readonly Part[]): ListedPause[] | undefined {
  return dataIn(parts)
    .map((data) => Listed.safeParse(data).data?.pauses)
    .find(Boolean);
}

export function wordingOf(pause: ListedPause): string {
  const { kind, call } = pause;
  const message = wordsOf(pause);
  const wanted = `${call.name}(${JSON.stringify(call.args)})`;
  if (kind === 'approval') return `${message ? `${message} ` : ''}May I call ${wanted}?`;
  return message || `Send the result of ${wanted}.`;
}

/** Returns nothing for a reply to a lone question, which the session takes as it takes any message. */
export function answersIn(parts: readonly Part[], pauses: readonly Pause[]): Answer[] | undefined {
  const data = dataIn(parts);
  const listed = data.find((value) => isJsonObject(value) && Array.isArray(value['answers']));
  if (listed) return parseWith(ResumeRequest, listed).answers;
  const { id: pauseId, kind } = pauses[0]!;
  if (pauses.length > 1) {
    const cure = 'Send the data part {"answers": [{"pauseId": …, "value" or "decision": …}]}.';
    throw new KeelsonError('invalid_answer', `The task waits for ${pauses.length} answers. ${cure}`);
  }
  if (takesReply(pauses[0]!)) return undefined;
  if (kind === 'auth') return [{ pauseId }];
  if (kind === 'client_tool') return [{ pauseId, value: data[0] ?? textIn(parts) }];
  const decision = DECISIONS.get(textIn(parts).trim().toLowerCase().replace(/[.!]$/, ''));
  if (decision) return [{ pauseId, decision }];
  throw new KeelsonError('invalid_answer', 'The task waits for an approval. Reply "approve" or "deny".');
}
