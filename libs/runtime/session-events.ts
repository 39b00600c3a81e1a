import { applyDelta, type JsonObject, keysIn, type Page } from '#core';
import type { SessionDetail } from '#core/api/sessions';
import type { Store } from '#store/store';
import { agentFor, assertMayUse, type Principal } from './access.ts';
import type { AgentCatalog } from './catalog.ts';
import { Envelope } from './live/envelope.ts';
import { drainWithin, type EventStream } from './live/event-stream.ts';
import type { Feeds } from './live/feeds.ts';
import type { PostOffice } from './post-office.ts';
import type { Sessions } from './sessions.ts';

/** A page of events ends once it is past this. */
const PAGE_CHARS = 4 * 1024 * 1024;

interface EventServices {
  sessions: Sessions;
  store: Store;
  catalog: AgentCatalog;
  feeds: Feeds;
  office: PostOffice;
}

/** A session's log, as callers read it and add to it outside a run. */
export class SessionEvents {
  constructor(private readonly services: EventServices) {}

  async page(caller: Principal, id: string, after: number, limit: number): Promise<Page<Envelope>> {
    const { session, head } = await this.services.sessions.find(caller, id);
    const upTo = Math.min(head.seq, after + limit);
    const items: Envelope[] = [];
    for (let chars = 0; after + items.length < upTo && chars < PAGE_CHARS;) {
      const page = await this.services.store.journal.page(session, after + items.length, upTo);
      items.push(...page.events.map((event) => new Envelope(event)));
      chars += page.chars;
    }
    const reached = after + items.length;
    return { items, nextCursor: reached < head.seq ? String(reached) : null };
  }

  /** Every run's events, without an end. */
  async follow(caller: Principal, id: string, after: number): Promise<EventStream> {
    const { session, head } = await this.services.sessions.find(caller, id);
    return this.services.feeds.follow(session, after, head.seq);
  }

  /** The change is an event like any other, so it goes through the session's one writer. */
  async changeState(caller: Principal, id: string, stateDelta: JsonObject): Promise<SessionDetail> {
    const { sessions, catalog, office, feeds } = this.services;
    const { session } = await sessions.find(caller, id);
    if (caller.kind !== 'key') assertMayUse(caller, await agentFor(catalog, caller, session.appName), stateDelta);
    const eventId = crypto.randomUUID();
    const head = await office.post(session, (locked) =>
      locked.post({ kind: 'state', id: eventId, stateDelta }).then(() => locked.head.seq),
    );
    await drainWithin(feeds.follow(session, head, head), (event) => event.type === 'state' && event.id === eventId);
    const view = await sessions.get(caller, id);
    return { ...view, state: applyDelta(view.state, keysIn(stateDelta, 'session', 'user', 'app')) };
  }
}
