import type { RunStatus, TaskOrder } from '#core';
import type { StateWrite } from '../session.ts';

/** Rows that are written in the commit of the events that imply them. */
export interface Effects {
  /** Inbox positions. */
  consumed?: number[];
  /** Runs that now have a place in the log. */
  placedRuns?: { id: string; seq: number; joined?: string }[];
  /** Changes of runs' status, in order. */
  statuses?: { id: string; status: RunStatus; time: number }[];
  pauses?: { id: string; runId: string; userId: string; answerer: string; body: string; expiresAt?: number }[];
  closedPauses?: string[];
  tasks?: (TaskOrder & { spec: string })[];
  stoppedTasks?: string[];
}

export interface Append {
  token: string;
  /** The `seq` that the log must be at. */
  seq: number;
  /** The active run after these events. */
  runId?: string;
  waiting?: true;
  /** Resets the count of takeovers. */
  progress?: true;
  /** Lets the lease go, if the inbox counter is still at this value. */
  releaseAt?: number;
  /** With `releaseAt`: when the session is due again, in unix seconds. */
  wakeAt?: number;
  /** A claim need not read the events up to here. */
  floor?: number;
  /** Lets the lease go, and asks another process to continue. */
  handOver?: true;
  state?: StateWrite[];
  effects?: Effects;
}

/** Asks for the state, and for the history after `known`. */
export interface Read {
  known: number;
  userOwner: string;
  appOwner: string;
}

export interface Idempotency {
  idempotencyKey: string;
  requestHash: string;
}

export interface TaskEnd {
  taskId: string;
  /** A worker's, which must still hold the task. */
  token?: string;
  status: 'completed' | 'failed' | 'cancelled';
  result: string;
  /** The inbox entry, without `result`, and without `background`, which only the task's row knows. */
  item: string;
}

/** What `journal_commit` takes, besides a description of the entry's rows. */
export type Entry = { tenant: string; key?: string } & (
  | ({ op: 'append' } & Append)
  | ({ op: 'start'; token: string; runId: string; state?: StateWrite[] } & Read & Partial<Idempotency>)
  | ({ op: 'claim'; token: string; lostToken?: string } & Read)
  | ({ op: 'endTask' } & TaskEnd)
  | { op: 'create'; id: string; appName: string; userId: string; initialState: string; state?: StateWrite[] }
);

export interface Receipt {
  accepted: boolean;
  head_key: string;
  head_seq: number;
  head_inbox: number;
  head_takeovers: number;
  head_floor: number;
  head_token: string | null;
  state_json: string | null;
  history: string | null;
}
