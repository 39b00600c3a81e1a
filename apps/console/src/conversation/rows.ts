import type { Message, Pause, WireEvent } from '#client/index';

export type Row = { key: string } & (
  | {
      kind: 'message';
      message: Message;
      /** It goes on from the row before, which names the agent. */ isSequel: boolean;
    }
  | { kind: 'notice'; text: string; isFailure: boolean }
  | { kind: 'pause'; pause: Pause; invocationId: string }
  | { kind: 'activity' }
);

/** The stored messages, with what else a reader should know in its place between them. */
export function storedRows(messages: readonly Message[], events: readonly WireEvent[]): Row[] {
  const bySeq = new Map(messages.map((message) => [message.seq, message]));
  const rows: Row[] = [];
  for (const event of events) {
    const message = bySeq.get(event.seq);
    const notice = noticeOf(event, rows.at(-1));
    if (message) rows.push(messageRow(message, rows.at(-1)));
    if (notice)
      rows.push({
        key: `notice ${event.seq}`,
        kind: 'notice',
        text: notice,
        isFailure: event.type === 'run.finished' && event.status !== 'cancelled',
      });
  }
  return rows;
}

export function messageRow(message: Message, before: Row | undefined): Row {
  const last = before?.kind === 'message' ? before.message : undefined;
  const isSequel =
    last?.role === message.role && last.invocationId === message.invocationId && last.scope === message.scope;
  return { key: message.id, kind: 'message', message, isSequel };
}

function noticeOf(event: WireEvent, before: Row | undefined): string | undefined {
  if (event.type === 'compaction') return 'Earlier messages were compacted for the model';
  if (event.type === 'retry' && before?.kind !== 'notice') return `Tried again: ${event.reason}`;
  if (event.type !== 'run.finished' || event.status === 'completed') return undefined;
  return event.status === 'cancelled' ? 'Stopped' : (event.errorMessage ?? `The run was ${event.status}.`);
}

/** Where to cut a fork that ends with this message. It keeps the endings that follow, or its run would read as stopped. */
export function forkPointOf({ seq = 0 }: Message, events: readonly WireEvent[]): number {
  const next = events.find(
    (event) => event.seq! > seq && event.type !== 'agent.finished' && event.type !== 'run.finished',
  );
  return next ? next.seq! - 1 : events.at(-1)!.seq!;
}
