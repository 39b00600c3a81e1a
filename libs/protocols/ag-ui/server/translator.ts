import type { Message } from '@ag-ui/core';
import { type EventOf, type JsonObject, renderJson, type SessionEvent, type StoredEvent, type UiSettings } from '#core';
import { previewOf } from '../../a2ui/outbound.ts';
import { messagesOf, userMessageOf } from '../content.ts';
import { EMITTED } from '../events.ts';
import { Activities } from './activities.ts';
import { Calls } from './calls.ts';
import { EmittedEvents } from './emitted-events.ts';
import { ModelMessages } from './model-messages.ts';
import { Outlet } from './outlet.ts';
import { isInstruction } from './request.ts';
import { SharedState } from './shared-state.ts';
import { reasoningIdOf } from './speech.ts';
import { Stage } from './stage.ts';

/** Begins the id of a message that stands for a click on a surface. The user did not write it, so it is not shown. */
export const ACTION_ID = 'a2ui-action:';

/** Turns a session's events into AG-UI's. Replaying the log through it gives the thread, as its streams left it. */
export class Translator {
  readonly outlet = new Outlet();
  readonly state: SharedState;
  readonly calls: Calls;
  readonly log: StoredEvent[] = [];
  /** The latest run. */
  run: { started: EventOf<'run.started'>; finished?: EventOf<'run.finished'> } | undefined;
  /** For a message's id, the `seq` up to which a client that holds it has had the log. */
  readonly positions = new Map<string, number>();
  private lastId: string | undefined;
  private readonly stage: Stage;
  private readonly activities = new Activities(this.outlet);
  private readonly messages: ModelMessages;
  private readonly emitted: EmittedEvents;

  constructor(
    readonly settings: UiSettings,
    initialState: JsonObject,
  ) {
    const { outlet, activities } = this;
    const stage = (this.stage = new Stage(outlet, settings));
    this.state = new SharedState(outlet, initialState);
    this.messages = new ModelMessages(outlet, stage, activities, () => previewOf(this.run?.started.protocol, this.log));
    this.calls = new Calls(outlet, stage, activities, this.messages);
    this.emitted = new EmittedEvents(outlet, stage);
  }

  /** Takes every stored event of the session, in order, with any transient ones between them. */
  take(event: SessionEvent): void {
    if (event.type === 'tool.progress') return this.calls.takeProgress(event);
    if (!('seq' in event)) return this.messages.extend(event);
    this.log.push(event);
    this.outlet.conversation.mark = event.seq;
    this.takeStored(event);
    this.state.take(event);
  }

  /**
   * Makes the thread fit for another stream, once one has ended. `lent` are the messages that it took from the request.
   * Returns false if the log tells of these in another way, or not at all.
   */
  disconnect(lent: readonly Message[]): boolean {
    const { conversation } = this.outlet;
    if (!this.run?.finished) return false;
    for (const message of lent) {
      const { id, role, content } = message;
      if (isInstruction(message)) conversation.remove(id);
      else if (role !== 'user' || typeof content !== 'string' || !this.positions.has(id)) return false;
    }
    for (const part of [this.outlet, this.state, this.activities]) part.disconnect();
    return true;
  }

  private takeStored(event: StoredEvent): void {
    const { stage, calls, outlet } = this;
    switch (event.type) {
      case 'run.started':
        this.run = { started: event };
        return;
      case 'transcript':
        return this.takeTranscript(event);
      case 'message':
        return this.takeMessage(event);
      case 'tool.result':
        return calls.takeResult(event);
      case 'pause':
        return calls.takePause(event);
      case 'resume': {
        const { id, answer, call } = event;
        calls.pauses.delete(call);
        // It has an id if a user's message was the answer.
        if (id !== undefined)
          this.add([userMessageOf(id, [{ text: renderJson(answer.value ?? answer.reason ?? '') }])]);
        return;
      }
      case 'agent.started':
        return stage.enter(event, calls.shownId(/@([\d.]+)$/.exec(event.scope ?? '')?.[1] ?? ''));
      case 'agent.finished':
        this.messages.retract(event.scope);
        this.emitted.endChunks(event.scope, stage.tagOf(event));
        return stage.leave(event);
      case 'retry':
        return this.messages.retract(event.scope ?? '');
      case 'custom':
        if (!stage.shows(event)) return;
        if (event.name === EMITTED) return this.emitted.take(event);
        return outlet.send({ type: 'CUSTOM', name: event.name, value: event.value, subagentRunId: stage.tagOf(event) });
      case 'notification':
        return this.takeNotification(event);
      case 'run.waiting':
      case 'run.finished':
        return this.takeEnd(event);
      case 'rewind':
        return this.rewind(event.to);
      case 'tool.started':
      case 'compaction':
      case 'decision':
      case 'context':
      case 'state':
    }
  }

  private takeMessage(event: EventOf<'message'>): void {
    const { id = `${event.runId}_${event.seq}`, content } = event;
    if (content.role !== 'user') this.calls.takeMessage(id, event);
    else if (!id.startsWith(ACTION_ID)) this.add([userMessageOf(id, content.parts)]);
    const { conversation } = this.outlet;
    // A stream has a message before the log does, and a rewind goes by the log.
    for (const each of [id, reasoningIdOf(id)]) conversation.markAnew(each);
    if (conversation.message(id)) this.positions.set((this.lastId = id), event.seq);
  }

  private takeTranscript({ messages, runId, seq }: EventOf<'transcript'>): void {
    const ids = this.run?.started.protocol?.agUiIds as string[] | undefined;
    this.add(messages.flatMap((message, index) => messagesOf(ids?.[index] ?? `${runId}_${seq}_${index}`, message)));
  }

  private takeNotification({ taskId, functionCall: { name }, response, error }: EventOf<'notification'>): void {
    if (this.activities.showSurface(taskId, response, undefined) || !this.stage.showsTool(name)) return;
    this.activities.show(taskId, 'task', { name, status: error ? 'failed' : 'completed', result: response }, undefined);
  }

  private takeEnd(event: EventOf<'run.waiting' | 'run.finished'>): void {
    // A queued run may be cancelled while another goes on.
    if (event.runId !== this.run?.started.runId) return;
    if (this.lastId !== undefined) this.positions.set(this.lastId, event.seq);
    this.messages.retract();
    if (event.type === 'run.waiting') return;
    this.run.finished = event;
    this.emitted.endChunks();
    this.outlet.closeAll();
  }

  private rewind(to: number): void {
    this.outlet.conversation.removeAfter(to);
    this.outlet.restate();
  }

  /** The client that sent a message has it. Any other learns of it by a snapshot. */
  private add(messages: readonly Message[]): void {
    const { conversation } = this.outlet;
    const unknown = messages.filter((message) =>
      message.role === 'tool' ? !conversation.resultOf(message.toolCallId) : !conversation.message(message.id),
    );
    for (const message of unknown) conversation.add(message);
    if (unknown.length > 0) this.outlet.restate();
  }
}
