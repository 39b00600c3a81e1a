import type { JsonObject, RunStatus, SessionEvent, StoredEvent } from '#core';
import { charsOf } from '#engine/json-size';
import { placeOf } from '#engine/place';
import { lastPauseOf, type RunRecord } from '#engine/run-record';
import type { SessionLog } from '#engine/session-log';
import type { TaskSpec } from '#store/inbox-item';
import type { Append, Effects } from '#store/journal/entry';
import { Rows } from '#store/journal/rows';
import type { StoredPause } from '#store/pauses';
import { type Session, stateWrites } from '#store/session';
import { spanIn } from './run-spans.ts';

/** Up to here, a copy of the state in each task costs less than a query for it. */
const OWN_STATE_CHARS = 1000;

/** What one session adds to one commit: events, and the rows that they imply. */
export class Batch {
  readonly append: Append;
  readonly rows: Rows;
  /** Published after the commit: the stored events, and the deltas that ran ahead of it. */
  readonly events: SessionEvent[] = [];
  /** Whether it was stored. */
  readonly settled = Promise.withResolvers<boolean>();

  constructor(
    private readonly session: Session,
    token: string,
    seq: number,
    /** For each state that a task has stored under this lease, that task's id. */
    private readonly storedStates: WeakMap<JsonObject, string>,
  ) {
    this.append = { token, seq };
    this.rows = new Rows(session);
  }

  /** `event` is already in `rows` and in `log`. */
  add(event: StoredEvent, log: SessionLog): void {
    this.events.push(event);
    // A run that kills its process writes these two again on every takeover.
    if (event.type !== 'retry' && event.type !== 'tool.started') this.append.progress = true;
    if (event.stateDelta && !event.lane)
      this.append.state = (this.append.state ?? []).concat(stateWrites(this.session, event.stateDelta));
    if (event.type === 'run.finished') this.setStatus(event, event.status);
    if (event.runId === log.run?.id) this.addRowsFor(event, log.run, log);
  }

  effect<Name extends keyof Effects>(name: Name, row: NonNullable<Effects[Name]>[number]): void {
    const effects = (this.append.effects ??= {});
    ((effects[name] ??= []) as unknown[]).push(row);
  }

  private setStatus({ runId, time }: StoredEvent, status: RunStatus): void {
    this.effect('statuses', { id: runId, status, time });
  }

  private stateFor(taskId: string, state: JsonObject): TaskSpec['state'] {
    const storedBy = this.storedStates.get(state);
    if (!storedBy && charsOf(state) > OWN_STATE_CHARS) this.storedStates.set(state, taskId);
    return storedBy ?? state;
  }

  private addRowsFor(event: StoredEvent, run: RunRecord, log: SessionLog): void {
    const { pins, auth } = run.started;
    if (event.type === 'run.waiting') this.setStatus(event, 'waiting');
    if (event.type === 'run.started' || event.type === 'resume') this.setStatus(event, 'running');
    if (event.type === 'pause') {
      const { pause, call, runId } = event;
      const stored: StoredPause = { pause, session: this.session, runId, pins, auth, place: placeOf(event), call };
      const { userId } = this.session;
      this.effect('pauses', {
        id: pause.id,
        runId,
        userId,
        answerer: pause.by,
        body: JSON.stringify(stored),
        expiresAt: pause.expiresAt,
      });
    }
    if (event.type !== 'tool.started' && event.type !== 'tool.result') return;
    const call = run.calls.get(event.call)!;
    if (event.task) {
      const { place, key, functionCall } = call;
      const trace = spanIn(run.started, { call: key });
      const spec: TaskSpec = {
        runId: run.id,
        pins,
        auth,
        place,
        call: key,
        functionCall,
        state: this.stateFor(event.task.id, log.state),
        changes: run.changesAt(place),
        seq: event.seq,
        trace,
      };
      this.effect('tasks', { ...event.task, spec: JSON.stringify(spec) });
    } else if (event.type === 'tool.result') {
      const last = lastPauseOf(call);
      if (last && !last.resume) this.effect('closedPauses', last.pause.id);
      if (call.started?.task && event.error?.code === 'cancelled') this.effect('stoppedTasks', call.started.task.id);
    }
  }
}
