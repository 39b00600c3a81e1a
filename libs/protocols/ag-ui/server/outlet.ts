import type { Message } from '@ag-ui/core';
import { KeelsonError } from '#core';
import { Conversation } from '../conversation.ts';
import type { AgUiEvent } from '../events.ts';
import { closerOf, Verifier } from '../verifier.ts';

/**
 * Every outgoing event is verified here, and folded as the client will fold it, so a snapshot always agrees with the
 * stream. Until `connect`, events only build up the thread so far.
 */
export class Outlet {
  readonly conversation = new Conversation();
  private verifier = new Verifier();
  private frames: string | undefined;
  private asClientHasIt: ((message: Message) => Message) | undefined;

  constructor() {
    this.send({ type: 'RUN_STARTED', threadId: '', runId: '' });
  }

  get isConnected(): boolean {
    return this.frames !== undefined;
  }

  get messages(): Message[] {
    const { messages } = this.conversation;
    return this.asClientHasIt ? messages.map(this.asClientHasIt) : messages;
  }

  /** Begins the stream. Returns the events that opened what is still open, for it to repeat. */
  connect(started: AgUiEvent, asClientHasIt: (message: Message) => Message): AgUiEvent[] {
    const { openers } = this.verifier;
    this.verifier = new Verifier(this.conversation.messages);
    this.asClientHasIt = asClientHasIt;
    this.frames = '';
    this.send(started);
    return openers;
  }

  /** After the stream's last event. Events then build up the thread again. */
  disconnect(): void {
    this.frames = this.asClientHasIt = undefined;
    this.verifier.reopen();
  }

  /** A fault of ours ends this stream, but must not lock the thread for good. */
  send(event: AgUiEvent): void {
    const problem = this.offer(event);
    if (problem && this.isConnected) throw new KeelsonError('invalid_stream', problem);
  }

  /** Sends the event, or says why not. */
  offer(event: AgUiEvent): string | undefined {
    const problem = this.verifier.refuse(event);
    if (problem) return problem;
    // The state is the log's, and a snapshot of messages came from the conversation.
    if (!event.type.startsWith('STATE_') && event.type !== 'MESSAGES_SNAPSHOT') this.conversation.apply(event);
    if (this.frames !== undefined) this.frames += `data: ${JSON.stringify(event)}\n\n`;
    return undefined;
  }

  isOpen(event: AgUiEvent): boolean {
    return this.verifier.isOpen(event);
  }

  /** Does nothing if it is closed already. */
  close(opener: AgUiEvent): void {
    if (this.isOpen(opener)) this.send(closerOf(opener));
  }

  /** The latest first. It never throws, so that an error can always follow. */
  closeAll(closer = closerOf): void {
    for (const opener of this.verifier.openers.reverse()) this.offer(closer(opener));
  }

  /** For a change to the conversation that no event can express. */
  restate(): void {
    if (this.isConnected) this.send({ type: 'MESSAGES_SNAPSHOT', messages: this.messages });
  }

  /** The server-sent events since the last call. */
  take(): string {
    const { frames = '' } = this;
    this.frames &&= '';
    return frames;
  }
}
