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
  /** Why no new run may begin. The message may still answer a question. */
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
  const known = await knownRun(locked, idempotency, message.runId);
  if (known) return { kind: 'known', runId: known };

  const pauses = await pausesOf(locked);
  const [only] = pauses;
  if (only && message.content && isForReply(pauses, rules.sender) && (await locked.closePause(only.pause.id))) {
    await answerWith(locked, only, message, rules);
    return { kind: 'answered', head: head.seq, pauseId: only.pause.id };
  }
  if (rules.refusal) throw rules.refusal;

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

/** The run of an earlier request with this key, or else the one with this id. */
export async function knownRun(
  locked: LockedSession,
  idempotency: Idempotency | undefined,
  runId = '',
): Promise<string | undefined> {
  const known = await locked.findRun(runId, idempotency);
  if (!known || known.requestHash === (idempotency?.requestHash ?? null)) return known?.id;
  throw new KeelsonError(
    'idempotency_conflict',
    'This Idempotency-Key was used for a different request. Use a new key.',
  );
}

/** Whether the sender's next message would be the answer to a question. */
export async function awaitsReply(locked: LockedSession, sender: Answerer): Promise<boolean> {
  return isForReply(await pausesOf(locked), sender);
}

async function pausesOf(locked: LockedSession): Promise<StoredPause[]> {
  const { runId, waiting } = locked.head;
  return runId && waiting ? await locked.openPauses(runId) : [];
}

function isForReply([only, other]: StoredPause[], sender: Answerer): boolean {
  return !!only && !other && takesReply(only.pause) && (only.pause.by === 'user' || sender.kind !== 'user');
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
