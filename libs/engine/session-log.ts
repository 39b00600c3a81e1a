import { applyDelta, type Draft, type JsonObject, keysIn, type StoredEvent, unixTime } from '#core';
import { RunRecord } from './run-record.ts';

/** A session's log in memory, with its state and its active run. */
export class SessionLog {
  run: RunRecord | undefined;
  /** No prompt needs the events up to here. */
  floor: number;
  /** No later event has saved an artifact. */
  artifactsAt: number;

  /** `state` is as stored: it lacks `temp:` keys and what parallel branches have not merged, which the events restore. */
  constructor(
    readonly events: StoredEvent[],
    public state: JsonObject,
    /** The `seq` before the first of `events`. */
    public from = 0,
  ) {
    this.floor = floorOf(events);
    this.artifactsAt = events.findLast(savesArtifact)?.seq ?? from;
    const start = events.findLastIndex((event) => event.type === 'run.started');
    const tail = start < 0 ? [] : events.slice(start);
    if (tail.some((event) => event.type === 'run.finished' && event.runId === tail[0]?.runId)) return;
    for (const event of tail) this.apply(event, event.stateDelta && keysIn(event.stateDelta, 'temp'));
  }

  get seq(): number {
    return this.from + this.events.length;
  }

  /** The draft as the next event, of the active run unless another is named. */
  number(draft: Draft, runId = this.run?.id ?? ''): StoredEvent {
    return { ...draft, runId, time: unixTime(), seq: this.seq + 1 };
  }

  add(event: StoredEvent): void {
    this.events.push(event);
    if (event.type === 'compaction') this.floor = event.floor;
    if (savesArtifact(event)) this.artifactsAt = event.seq;
    this.apply(event, event.stateDelta);
  }

  /** `past` ends where the log begins. */
  prepend(past: readonly StoredEvent[]): void {
    for (const event of [...past, ...this.events.splice(0)]) this.events.push(event);
    this.from -= past.length;
    this.floor = floorOf(this.events);
  }

  private apply(event: StoredEvent, delta: JsonObject | undefined): void {
    if (event.type === 'run.started') this.run = new RunRecord(event);
    if (delta && !event.lane) this.state = applyDelta(this.state, delta);
    if (event.runId === this.run?.id) {
      this.run.apply(event);
      if (event.type === 'run.finished') this.run = undefined;
    }
    if (!this.run && (delta || event.type === 'run.finished'))
      this.state = keysIn(this.state, 'session', 'user', 'app');
  }
}

function floorOf(events: readonly StoredEvent[]): number {
  return events.findLast((event) => event.type === 'compaction')?.floor ?? 0;
}

function savesArtifact(event: StoredEvent): boolean {
  return 'artifactDelta' in event && event.artifactDelta !== undefined;
}
