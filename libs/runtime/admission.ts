import { type Answerer, KeelsonError, type RunRequest, textOf, takesReply } from '#core';
import type { LockedSession } from '#store/inbox';
import type { MessageItem } from '#store/inbox-item';
import type { Idempotency } from '#store/journal/entry';
import type { StoredPause } from '#store/pauses';
import { replyTo } from './answers.ts';

export interface AdmissionRules {
  ifBusy: NonNullable<RunRequest['ifBusy']>;
  idempotency: Idempotency | undefined;
  maxQueued: number;
  sender: Answerer;
  /** Why no new run may begin. A repeated request still finds its first. */
  refusal?: KeelsonError;
}

/** `head` is the log's `seq` when the message came. */
export type Admitted =
  | { kind: 'known'; runId: string }
  | { kind: 'queued'; head: number }
  | { kind: 'answered'; head: number; pauseId: string };

/** The session's holder keeps them all in memory. */
const MAX_QUEUED_MEGABYTES = 32;

/** Decides what a message does to a session that is not idle. */
export async function admit(locked: LockedSession, message: MessageItem, rules: AdmissionRules): Promise<Admitted> {
  const { ifBusy, idempotency, maxQueued } = rules;
  const { head } = locked;
  const known = await locked.findRun(message.runId, idempotency);
  if (known && known.requestHash !== (idempotency?.requestHash ?? null)) {
    throw new KeelsonError(
      'idempotency_conflict',
      'This Idempotency-Key was used for a different request. Use a new key.',
    );
  }
  if (known) return { kind: 'known', runId: known.id };
  if (rules.refusal) throw rules.refusal;

  const pauses = head.runId && head.waiting ? await locked.openPauses(head.runId) : [];
  const [only] = pauses;
  if (
    only &&
    takesReply(only.pause) &&
    (only.pause.by === 'user' || rules.sender.kind !== 'user') &&
    message.content &&
    pauses.length === 1 &&
    (await locked.closePause(only.pause.id))
  ) {
    await answerWith(locked, only, message, rules);
    return { kind: 'answered', head: head.seq, pauseId: only.pause.id };
  }

  const queued = (await locked.queuedRuns()).length;
  if (ifBusy === 'reject' && !only && (head.runId || queued > 0)) {
    throw new KeelsonError(
      'session_busy',
      'The session is answering another message. Wait for it, or set "ifBusy" to "queue".',
    );
  }
  if (queued >= maxQueued) {
    throw new KeelsonError(
      'queue_full',
      `The session already has ${maxQueued} queued messages. Wait for some, or cancel them.`,
    );
  }
  if (queued > 1 && (await locked.inboxBytes()) > MAX_QUEUED_MEGABYTES * 2 ** 20) {
    throw new KeelsonError(
      'queue_full',
      `The session already has over ${MAX_QUEUED_MEGABYTES} MB of queued messages. Wait for some, or cancel them.`,
    );
  }
  if (head.runId && (only || ifBusy === 'interrupt')) {
    await locked.post({ kind: 'cancel', runId: head.runId, cause: ifBusy === 'interrupt' ? 'interrupt' : 'overtake' });
  }
  await locked.addRun(message.runId, idempotency);
  await locked.post({
    ...message,
    steer: ifBusy === 'steer' && message.content && head.runId && !only ? true : undefined,
  });
  return { kind: 'queued', head: head.seq };
}

async function answerWith(
  locked: LockedSession,
  asked: StoredPause,
  message: MessageItem,
  rules: AdmissionRules,
): Promise<void> {
  const { runId, call, place, pause } = asked;
  const given = message.content?.parts ?? [];
  const parts = given.filter((part) => !('text' in part));
  await locked.addRun(message.runId, rules.idempotency, runId);
  await locked.post({
    kind: 'answer',
    runId,
    call,
    place,
    answer: { pauseId: pause.id, ...replyTo(pause, textOf(given)) },
    answeredBy: rules.sender,
    message: {
      id: message.messageId,
      requestId: message.runId,
      stateDelta: message.stateDelta,
      attachments: parts.length > 0 ? { role: 'user', parts } : undefined,
    },
  });
}
