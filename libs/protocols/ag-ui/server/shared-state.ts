import {
  applyDelta,
  canonicalJson,
  isJsonObject,
  type JsonObject,
  keysIn,
  parseWith,
  StateDelta,
  type StoredEvent,
  valueAt,
} from '#core';
import { z } from 'zod';
import { patchBetween } from '../patches.ts';
import type { Outlet } from './outlet.ts';

const Changes = z.object({ state: StateDelta });

/** The session's own keys. Those of its user and its app stay on the server, where no stale copy can overwrite them. */
export class SharedState {
  private current: JsonObject;
  /** What each key has held, and the `seq` from which it did. */
  private readonly versions = new Map<string, { seq: number; value: unknown }[]>();
  private shown: JsonObject | undefined;

  constructor(
    private readonly outlet: Outlet,
    initial: JsonObject,
  ) {
    this.current = { ...initial };
    this.note(0, initial);
  }

  /** A parallel branch's changes come with the event that joins it. */
  take({ seq, stateDelta, lane }: StoredEvent): void {
    const delta = stateDelta && !lane ? keysIn(stateDelta, 'session') : undefined;
    if (!delta) return;
    this.note(seq, delta);
    // In place, since a long log has many changes and only their sum is wanted.
    for (const [key, value] of Object.entries(delta)) {
      if (value === null) delete this.current[key];
      else this.current[key] = value;
    }
    if (this.shown) this.show(applyDelta(this.shown, delta));
  }

  /** Begins the stream's state, with the changes that the request is about to make. */
  connect(changes: JsonObject | undefined): void {
    this.show(applyDelta(this.current, keysIn(changes ?? {}, 'session')));
  }

  disconnect(): void {
    this.shown = undefined;
  }

  /**
   * What the client has changed. It sends its whole copy, which may be old: a value that the key has held at any time
   * since `seenUpTo` is an echo, and no change. A missing key is none either; `null` removes one.
   */
  changesIn(state: unknown, seenUpTo: number): JsonObject | undefined {
    const changed = Object.entries(isJsonObject(state) ? state : {}).filter(([key, value]) => {
      const text = canonicalJson(value);
      if (text === canonicalJson(valueAt(this.current, [key]) ?? null)) return false;
      const versions = this.versions.get(key) ?? [];
      const first = Math.max(
        0,
        versions.findLastIndex(({ seq }) => seq <= seenUpTo),
      );
      return !versions.slice(first).some((version) => canonicalJson(version.value) === text);
    });
    return changed.length > 0 ? parseWith(Changes, { state: Object.fromEntries(changed) }).state : undefined;
  }

  /** For a request that writes nothing: the client keeps the keys that the session has never had, such as its defaults. */
  unknownIn(state: unknown): JsonObject {
    return Object.fromEntries(
      Object.entries(isJsonObject(state) ? state : {}).filter(([key]) => !this.versions.has(key)),
    );
  }

  private note(seq: number, delta: JsonObject): void {
    for (const [key, value] of Object.entries(delta)) {
      if (!this.versions.has(key)) this.versions.set(key, []);
      this.versions.get(key)!.push({ seq, value });
    }
  }

  private show(snapshot: JsonObject): void {
    const delta = this.shown && patchBetween(this.shown, snapshot);
    this.shown = snapshot;
    if (delta?.length !== 0)
      this.outlet.send(delta ? { type: 'STATE_DELTA', delta } : { type: 'STATE_SNAPSHOT', snapshot });
  }
}
