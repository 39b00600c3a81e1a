import {
  type ArgumentsDelta,
  type Content,
  type Delta,
  type Draft,
  type Ending,
  type JsonObject,
  type Place,
  type Progress,
  type SessionInfo,
  type SourceContext,
  type StoredEvent,
  withoutRewound,
} from '#core';
import type { RunRecord } from './run-record.ts';
import type { SessionLog } from './session-log.ts';
import type { Wakeups } from './wakeups.ts';

/** It cannot go on until something arrives. To continue, run it again: it skips what the log shows as done. */
export const BLOCKED = Symbol('blocked');
export type Blocked = typeof BLOCKED;

/** Each draft is in the log by the time its `yield` returns. A failure is thrown. */
export type Steps<Result> = AsyncGenerator<Draft | Delta | ArgumentsDelta, Result | Blocked, void>;

/** Stored with the event that ends the execution. */
export interface Outcome extends Omit<Ending, 'status' | 'error'> {
  exitLoop?: true;
  transferTo?: string;
}

/** What the engine needs from whoever holds the session. */
export interface Host {
  readonly session: SessionInfo;
  readonly log: SessionLog;
  readonly maxModelCalls: number;
  /** The run is to stop at its next step boundary. */
  readonly isYielding: boolean;
  /** A commit has failed and is being tried again, so nothing may run ahead of it. */
  readonly isStalled: boolean;
  readonly wakeups: Wakeups;
  /** Resolves when all that is in the log is stored. */
  committed(): Promise<void>;
  /** For a host whose log may begin after its floor: reads what is missing. */
  recallPast?(): Promise<void>;
  hasSteering(): boolean;
  /** Adds steering messages and notifications to the log. */
  deliverMessages(): void;
  report(progress: Progress): void;
  /** Lets a host that traces know for which agent, or which of its calls, `work` reaches outside. */
  within?<Result>(at: { scope?: string; call?: string }, work: () => Result): Result;
}

/** A parallel agent above an execution, and the child of it that the execution is in. */
export interface Fork {
  parent: string | undefined;
  branch: string;
  lane: string;
}

/** One run of one agent in the tree. */
export interface Execution {
  host: Host;
  run: RunRecord;
  place: Place;
  signal: AbortSignal;
  forks: readonly Fork[];
  /** Does what yielding a delta does, without waking every generator above. */
  show: (delta: Delta) => void;
  isInLoop?: boolean;
  /** Under an agent tool: the request that its conversation begins with. */
  request?: Content;
}

/** What a tool may see of the session. */
export async function historyOf(host: Host): Promise<readonly StoredEvent[]> {
  await host.recallPast?.();
  return withoutRewound(host.log.events);
}

export function within<Result>({ host, place }: Execution, work: () => Result, call?: string): Result {
  return host.within ? host.within({ scope: place.scope, call }, work) : work();
}

export function stateOf({ host, run, forks }: Execution): JsonObject {
  return run.stateIn(
    host.log.state,
    forks.map((fork) => fork.lane),
  );
}

export function requestOf({ request, run }: Execution): Content {
  return request ?? run.lastUserMessage?.content ?? { role: 'user', parts: [] };
}

export function sourceContextOf({ host, run, signal }: Execution): SourceContext {
  return { session: host.session, auth: run.started.auth, signal, artifactsAt: host.log.artifactsAt };
}
