import type { JsonObject, StoredEvent } from '#core';
import type { Translator } from '#protocols/ag-ui/server/translator';
import type { Session } from '#store/session';
import type { Store } from '#store/store';
import { LRUCache } from 'lru-cache';

const CACHED_CHARS = 8 * 1024 * 1024;

/** A session's log from its start. */
export interface ThreadLog {
  initialState: JsonObject;
  events: StoredEvent[];
  chars: number;
}

/** Spares a turn from reading its thread again. A log only grows and a session's key is never reused, so none goes stale. */
export class ThreadLogs {
  private readonly logs = new LRUCache<string, { log: ThreadLog; thread?: Translator }>({
    maxSize: CACHED_CHARS,
    sizeCalculation: ({ log }): number => log.chars + 100,
  });

  constructor(private readonly store: Store) {}

  /** A copy of the caller's own. The session may have gone on since. */
  known(session: Session): ThreadLog | undefined {
    const log = this.logs.get(keyOf(session))?.log;
    return log && { ...log, events: [...log.events] };
  }

  /** The same, but it reaches `seq` at least. */
  async read(session: Session, seq: number): Promise<ThreadLog> {
    const log = this.known(session) ?? begun(await this.store.of(session.tenant).sessions.initialState(session));
    await this.extend(session, log, seq);
    return log;
  }

  async extend(session: Session, log: ThreadLog, seq: number): Promise<void> {
    const history = { from: 0, events: log.events, chars: 0 };
    await this.store.journal.complete(session, history, seq);
    log.chars += history.chars;
  }

  remember(session: Session, log: ThreadLog): void {
    if (log.events.length >= (this.logs.peek(keyOf(session))?.log.events.length ?? 0))
      this.logs.set(keyOf(session), { log: { ...log } });
  }

  /** Spares the next turn from translating the log again, unless another request has taken it further. */
  keepThread(session: Session, thread: Translator): void {
    const entry = this.logs.peek(keyOf(session));
    if (entry?.log.events.length === thread.log.length) entry.thread = thread;
  }

  /** A stream changes its thread, so only one request gets it. */
  takeThread(session: Session): Translator | undefined {
    const entry = this.logs.peek(keyOf(session));
    const thread = entry?.thread;
    if (entry) entry.thread = undefined;
    return thread;
  }
}

export function begun(initialState: JsonObject): ThreadLog {
  return { initialState, events: [], chars: JSON.stringify(initialState).length };
}

function keyOf({ tenant, key }: Session): string {
  return `${tenant}/${key}`;
}
