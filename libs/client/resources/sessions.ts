import type { z } from 'zod';
import type { NewSession, Page, Run, WireEvent } from '#core';
import type {
  EventsQuery,
  ForkRequest,
  SessionChanges,
  SessionDetail,
  SessionIdentity,
  SessionsQuery,
  SessionSummary,
} from '#core/api/sessions';
import { type Connection, type Listing, path, type RequestOptions } from '../connection.ts';
import { randomId } from '../random-id.ts';
import { unbroken } from '../streams/unbroken.ts';
import { openEventSource } from '../streams/event-source.ts';
import { Cursor } from '../streams/cursor.ts';
import type { Channel } from '../streams/channel.ts';

export class Sessions {
  constructor(private readonly connection: Connection) {}

  /** The id is chosen here if it is not given, which makes the request safe to repeat. */
  create(session: z.input<typeof NewSession>, options?: RequestOptions): Promise<SessionIdentity> {
    const body = { ...session, sessionId: session.sessionId ?? randomId() };
    return this.connection.post('/sessions', body, { ...options, isRepeatable: true });
  }

  /** Newest first. */
  list(query?: z.input<typeof SessionsQuery>, options?: RequestOptions): Listing<SessionSummary> {
    return this.connection.list('/sessions', query, options);
  }

  get(id: string, options?: RequestOptions): Promise<SessionDetail> {
    return this.connection.get(path`/sessions/${id}`, options);
  }

  update(id: string, changes: z.input<typeof SessionChanges>, options?: RequestOptions): Promise<SessionDetail> {
    return this.connection.patch(path`/sessions/${id}`, changes, options);
  }

  delete(id: string, options?: RequestOptions): Promise<void> {
    return this.connection.delete(path`/sessions/${id}`, options);
  }

  fork(id: string, request: z.input<typeof ForkRequest> = {}, options?: RequestOptions): Promise<SessionDetail> {
    return this.connection.post(path`/sessions/${id}/fork`, request, options);
  }

  /** Cancels the active run and the queued ones. */
  async cancel(id: string, options?: RequestOptions): Promise<Run[]> {
    return (await this.connection.post<Page<Run>>(path`/sessions/${id}/cancel`, {}, options)).items;
  }

  /** The stored events, oldest first. */
  events(id: string, query?: z.input<typeof EventsQuery>, options?: RequestOptions): Listing<WireEvent> {
    return this.connection.list(path`/sessions/${id}/events`, { limit: 5000, ...query }, options);
  }

  /** Every run's events after the `seq` given, deltas included, until the reader leaves. It reconnects by itself. */
  async *follow(
    id: string,
    { after = 0, signal }: RequestOptions & { after?: number } = {},
  ): AsyncGenerator<WireEvent, void, void> {
    const { connection } = this;
    const cursor = new Cursor(after);
    const open = (): Promise<Channel> =>
      openEventSource(connection, 'GET', path`/sessions/${id}/events`, { query: { after: cursor.seq }, signal });
    const first = await connection.persist(open, { isRepeatable: true, signal });
    yield* unbroken(connection, first, open, (event) => cursor.pass(event), signal);
  }
}
