import { readFileSync } from 'node:fs';
import type { Client } from '../support/client.ts';
import { query } from '../support/services.ts';

/** One request, as the tool's server saw it. */
export interface Delivery {
  purpose: string;
  key: string;
}

/** One message, and all that its sender was told about it. */
export interface Ticket {
  /** Also the message's text, and its Idempotency-Key. */
  id: string;
  session: string;
  /** Of the calls that it should lead to. */
  purposes: string[];
  /** Whether its sender cancels it. */
  cancels: boolean;
  /** Whether the messages of its session interrupt one another. */
  interrupts: boolean;
  /** Whether its sender followed it by SSE or a WebSocket, and so must have had each of its events. */
  isStreamed: boolean;
  isBySocket?: boolean;
  /** Every run id that a 2xx reply gave for it. */
  runIds: string[];
  /** The events with a `seq` that came in a stream, and those that came in whole replies. */
  streamed: any[];
  replied: any[];
  /** The purposes whose approval, or result, its sender gave. */
  approved: string[];
  /** Messages whose deltas did not add up to them. */
  garbled: string[];
  /** Absent if its sender never saw it end. */
  ending?: { status: string; output?: unknown; error?: unknown };
}

export interface Evidence {
  tickets: Ticket[];
  deliveries: Delivery[];
  /** Each session's final log. */
  logs: Map<string, any[]>;
  /** Rows that still ask for work. */
  leftovers: string[];
  /** Replies that no fault excuses, errors in the servers' logs, and processes that ended by themselves. */
  errors: string[];
}

/** A message that was sent to steer, and the run that its sender got for it. */
export interface Note {
  session: string;
  text: string;
  run?: any;
}

export interface SideEvidence {
  notes: Note[];
  noteLogs: Evidence['logs'];
  /** Of the schedule's sessions. */
  tickLogs: Evidence['logs'];
  isScheduleAlive: boolean;
  /** Every `run.finished` in the logs, and every request that the webhook's receiver got. */
  endings: any[];
  hooks: { invocationId: string; status: string; messageId: string }[];
  /** A user's model calls, by the usage report and by what call-witness.js saw. */
  calls: { user: string; counted: number; begun: number }[];
  /** The model calls of the tenant with a small budget. */
  spending: { calls: number; most: number };
}

const LEFTOVERS = `
  SELECT concat(what, ' in session ', id) AS line FROM sessions JOIN (
    SELECT session_key, concat('run or lease ', run_id) FROM session_heads WHERE num_nonnulls(run_id, token, wake_at) > 0
    UNION ALL SELECT session_key, concat('queued run ', id) FROM runs WHERE first_seq IS NULL
    UNION ALL SELECT session_key, concat('inbox entry ', position) FROM inbox
    UNION ALL SELECT session_key, concat('open pause ', id) FROM pauses WHERE open
    UNION ALL SELECT session_key, concat(status, ' task ', id) FROM tasks WHERE status NOT IN ('completed', 'failed', 'cancelled')
  ) AS open (key, what) USING (key)`;

export async function leftoversIn(databaseUrl: string): Promise<string[]> {
  return (await query(databaseUrl, LEFTOVERS)).map((row) => row.line);
}

/** A session that does not exist has an empty log. */
export async function logsOf(api: Client, sessions: string[]): Promise<Evidence['logs']> {
  const logs = new Map();
  for (const session of new Set(sessions)) {
    const { status } = await api.send('GET', `/sessions/${session}`);
    logs.set(session, status === 404 ? [] : await api.events(session));
  }
  return logs;
}

/** The model's own count would not do: a call that is given up while it connects is metered, and never arrives. */
export async function callsOf(api: Client, tickets: Ticket[], callNotes: string): Promise<SideEvidence['calls']> {
  const notes = Map.groupBy(readFileSync(callNotes, 'utf8').split('\n'), (line) => line);
  const noted = (line: string) => notes.get(line)?.length ?? 0;
  const counted = new Map<string, number>();
  for (let cursor = '0'; cursor !== null;) {
    const page = await api.ok('GET', `/usage?groupBy=user&cursor=${cursor}`);
    for (const { userId, calls } of page.items) counted.set(userId, calls);
    cursor = page.nextCursor;
  }
  return [...Map.groupBy(tickets, ({ session }) => session)].map(([user, own]) => ({
    user,
    counted: counted.get(user) ?? 0,
    begun: own.reduce((sum, { id }) => sum + noted(`${id} begun`) - noted(`${id} failed`), 0),
  }));
}
