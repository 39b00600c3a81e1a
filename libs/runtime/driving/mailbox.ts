import { placeholderFor, resultDraft } from '#engine/call-result';
import { openingOf } from '#engine/opening';
import type { CallRecord } from '#engine/run-record';
import type { SessionLog } from '#engine/session-log';
import type { AnswerItem, CancelItem, MessageItem, Posted, TaskItem } from '#store/inbox-item';
import type { Session } from '#store/session';
import type { Writer } from './writer.ts';

/** Turns inbox entries into events: at once where they fit anywhere, else when the run reaches a place for them. */
export class Mailbox {
  private messages: Posted<MessageItem>[] = [];
  private notifications: Posted<TaskItem>[] = [];
  /** Of the active run. They stay in the inbox until it has ended, so a crash cannot lose one. */
  private cancels: Posted<CancelItem>[] = [];

  constructor(
    private readonly session: Session,
    private readonly log: SessionLog,
    private readonly writer: Writer,
  ) {}

  /** Returns the call that can now go on, if any. */
  receive(item: Posted): CallRecord | undefined {
    if (item.kind === 'message') {
      this.messages.push(item);
      return undefined;
    }
    if (item.kind === 'cancel') {
      this.receiveCancel(item);
      return undefined;
    }
    const call = item.kind === 'state' ? undefined : this.openCall(item);
    if (item.kind === 'task' && item.background && !this.wasCancelled(item)) {
      this.notifications.push(item);
      return undefined;
    }
    if (item.kind === 'state')
      this.writer.append({ type: 'state', author: 'user', id: item.id, stateDelta: item.stateDelta }, '');
    else if (item.kind === 'answer') this.recordAnswer(item);
    else if (call)
      this.writer.append(resultDraft(call, item.kind === 'task' ? item.result : placeholderFor(call.started!.task!)));
    this.writer.consume(item.position);
    return call;
  }

  /** The call that an entry is about, if the active run still waits for it. */
  openCall({ runId, call }: { runId: string; call: string }): CallRecord | undefined {
    const record = this.log.run?.id === runId ? this.log.run.calls.get(call) : undefined;
    return record?.result ? undefined : record;
  }

  /** The cancel that applies to the active run now. An explicit one goes before a message's. */
  cancelFor(isWaiting: boolean): CancelItem | undefined {
    return (
      this.cancels.find(({ cause }) => cause === 'cancel') ??
      this.cancels.find(({ cause }) => isWaiting || cause === 'interrupt')
    );
  }

  clearCancels(): void {
    for (const { position } of this.cancels.splice(0)) this.writer.consume(position);
  }

  hasSteering(): boolean {
    return this.messages.some((message) => message.steer);
  }

  deliverSteering(): void {
    if (!this.hasSteering()) return;
    for (const { runId, content, messageId: id, stateDelta, position } of this.messages.filter(
      (message) => message.steer,
    )) {
      this.writer.place(runId, this.log.run?.id);
      this.writer.append({ type: 'message', author: 'user', id, content: content!, stateDelta, requestId: runId });
      this.writer.consume(position);
    }
    this.messages = this.messages.filter((message) => !message.steer);
  }

  deliverNotifications(): void {
    for (const { taskId, functionCall, result, position } of this.notifications.splice(0)) {
      this.writer.append({ type: 'notification', author: this.session.appName, taskId, functionCall, ...result });
      this.writer.consume(position);
    }
  }

  /** A task's result that asks for a turn, unless a message is about to begin one anyway. */
  turnStarter(): TaskItem | undefined {
    return this.messages.length > 0 ? undefined : this.notifications.find(({ notify }) => notify === 'new_turn');
  }

  beginNextMessage(): void {
    const message = this.messages.shift();
    if (!message) return;
    this.writer.place(message.runId);
    for (const draft of openingOf(this.session.appName, message)) this.writer.append(draft, message.runId);
    this.writer.consume(message.position);
  }

  /** A task may detach, and end, just as its run is cancelled. The log has the last word on its call. */
  private wasCancelled({ runId, call }: TaskItem): boolean {
    const result = this.log.events.findLast(
      (event) => event.type === 'tool.result' && event.runId === runId && event.call === call,
    );
    return result?.type === 'tool.result' && result.error?.code === 'cancelled';
  }

  private receiveCancel(item: Posted<CancelItem>): void {
    if (item.runId === this.log.run?.id) {
      this.cancels.push(item);
      return;
    }
    const queued = this.messages.find((message) => message.runId === item.runId);
    if (queued) {
      this.messages = this.messages.filter((message) => message !== queued);
      this.writer.place(item.runId);
      this.writer.append({ type: 'run.finished', author: this.session.appName, status: 'cancelled' }, item.runId);
      this.writer.consume(queued.position);
    }
    this.writer.consume(item.position);
  }

  private recordAnswer({ runId, place, call, answer, answeredBy, message }: AnswerItem): void {
    this.writer.append({ type: 'resume', id: message?.id, ...place, call, answer, answeredBy }, runId);
    if (message?.stateDelta)
      this.writer.append({ type: 'state', author: 'user', stateDelta: message.stateDelta }, runId);
    if (message?.attachments) {
      this.writer.append(
        { type: 'message', author: 'user', content: message.attachments, requestId: message.requestId },
        runId,
      );
    }
  }
}
