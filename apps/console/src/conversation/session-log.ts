import { useQuery, type UseQueryResult } from '@tanstack/react-query';
import { useEffect, useState } from 'react';
import {
  type Conversation,
  EMPTY_CONVERSATION,
  fold,
  type KeelsonClient,
  NetworkError,
  type SessionDetail,
  type WireEvent,
} from '#client/index';
import { useClient } from '../shell/account.ts';
import { signOutIfRefused } from '../shell/credential.ts';

export interface SessionLog {
  /** The stored ones. A delta does not change this list. */
  events: readonly WireEvent[];
  conversation: Conversation;
}

const RECONNECT_MS = 2000;

/** Each drawing parses a draft's Markdown anew, so a long one is drawn less often. */
function drawingDelay({ drafts }: Conversation): number {
  return drafts.reduce((ms, { text, reasoning }) => Math.min(1000, ms + (text || reasoning).length / 100), 30);
}

export function useSession(sessionId: string): UseQueryResult<SessionDetail> {
  const client = useClient();
  return useQuery({
    queryKey: ['sessions', 'one', sessionId],
    queryFn: ({ signal }) => client.sessions.get(sessionId, { signal }),
  });
}

/** A session's log, kept up to date. It has the shape of a query, for `<Loaded>`. Give its user the id as a `key`. */
export function useSessionLog(sessionId: string): {
  data: SessionLog | undefined;
  error: Error | null;
  refetch(): void;
} {
  const client = useClient();
  const [data, setData] = useState<SessionLog>();
  const [error, setError] = useState<Error | null>(null);
  const [reader] = useState(
    () =>
      new LogReader(client, sessionId, (log) => {
        setData(log);
        setError(null);
      }),
  );
  const [attempt, setAttempt] = useState(0);

  useEffect(() => {
    const refetch = (): void => setAttempt((count) => count + 1);
    const stop = new AbortController();
    const { signal } = stop;
    document.addEventListener('visibilitychange', refetch, { signal });
    // Over HTTP/1.1 a browser has six connections to a server for all its tabs, so a hidden tab gives its own up.
    if (!document.hidden) {
      reader.read(signal).catch((failure: Error) => {
        if (signal.aborted) return;
        signOutIfRefused(failure);
        setError(failure);
        if (failure instanceof NetworkError) setTimeout(() => signal.aborted || refetch(), RECONNECT_MS);
      });
    }
    return () => stop.abort();
  }, [reader, attempt]);

  return { data, error, refetch: () => setAttempt(attempt + 1) };
}

class LogReader {
  #log: SessionLog | undefined;
  #arrived: WireEvent[] = [];

  constructor(
    private readonly client: KeelsonClient,
    private readonly sessionId: string,
    private readonly show: (log: SessionLog) => void,
  ) {}

  /** Goes on from where the last reading stopped, until the signal ends it. */
  async read(signal: AbortSignal): Promise<void> {
    const { client, sessionId } = this;
    const missed = await Array.fromAsync(
      client.sessions.events(sessionId, { after: this.#log?.conversation.seq }, { signal }),
    );
    signal.throwIfAborted();
    const after = this.#take(missed).conversation.seq;
    for await (const event of client.sessions.follow(sessionId, { after, signal })) {
      if (this.#arrived.push(event) === 1) setTimeout(() => this.#take([]), drawingDelay(this.#log!.conversation));
    }
  }

  #take(more: WireEvent[]): SessionLog {
    const { events = [], conversation = EMPTY_CONVERSATION } = this.#log ?? {};
    const fresh = this.#arrived.splice(0).concat(more);
    let { seq } = conversation;
    const stored = fresh.filter((event) => event.seq !== undefined && event.seq > seq && (seq = event.seq));
    this.#log = { events: stored.length > 0 ? events.concat(stored) : events, conversation: fold(conversation, fresh) };
    this.show(this.#log);
    return this.#log;
  }
}
