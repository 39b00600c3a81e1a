import {
  applyDelta,
  faultAt,
  type JsonObject,
  KeelsonError,
  keysIn,
  type NewSession,
  notFound,
  type Page,
} from '#core';
import type { SessionDetail, SessionsQuery, SessionSummary } from '#core/api/sessions';
import { type Session, TASK_PREFIX } from '#store/session';
import type { FoundSession } from '#store/sessions/sessions';
import type { Store } from '#store/store';
import { TEMPORARY_PREFIX, temporaryId } from '#store/sessions/temporary-sessions';
import { LRUCache } from 'lru-cache';
import { actingUser, agentFor, assertMayUse, owns, type Principal, requiredUser } from './access.ts';
import type { AgentCatalog } from './catalog.ts';
import { forkOf } from './fork.ts';
import { Envelope } from './live/envelope.ts';
import { drainWithin, type EventStream } from './live/event-stream.ts';
import type { Feeds } from './live/feeds.ts';
import type { PostOffice } from './post-office.ts';
import type { Tasks } from './tasks/tasks.ts';

/** A page of events ends once it is past this. */
const PAGE_CHARS = 4 * 1024 * 1024;

/** What a session has outside its log: artifacts and a workspace. */
export interface SessionFiles {
  forget(session: Session): Promise<void>;
  copy(origin: Session, fork: Session, asOf: number | undefined): Promise<void>;
}

interface SessionServices {
  store: Store;
  catalog: AgentCatalog;
  feeds: Feeds;
  office: PostOffice;
  tasks: Tasks;
  files: SessionFiles;
}

type Expected = Partial<Pick<Session, 'appName' | 'userId'>>;

export class Sessions {
  /** Spares a turn one query. A stale entry's key matches no row, so nothing can be written through it. */
  private readonly known = new LRUCache<string, Session>({ max: 20_000 });

  constructor(private readonly services: SessionServices) {}

  async create(
    caller: Principal,
    { appName, state = {}, sessionId: id = crypto.randomUUID(), ...named }: NewSession,
  ): Promise<Session> {
    const { catalog, store } = this.services;
    const userId = requiredUser(caller, named.userId);
    if (caller.kind !== 'delegate') assertAddressable(id);
    assertMayUse(caller, await agentFor(catalog, caller, appName), state);
    const session =
      (await store.journal.create(caller.tenant, { id, appName, userId }, state)) ??
      (await store.of(caller.tenant).sessions.find(id))?.session;
    if (!session || !fits(session, { appName, userId })) throw conflict(id);
    return this.remember(session);
  }

  /** For one request. No list shows it, and it is deleted some minutes after. Without a user, it is its own. */
  async createTemporary(caller: Principal, appName: string, user: string | undefined): Promise<Session> {
    const { catalog, store } = this.services;
    const id = temporaryId();
    const userId = actingUser(caller, user) ?? id;
    assertMayUse(caller, await agentFor(catalog, caller, appName), undefined);
    const session = await store.journal.create(caller.tenant, { id, appName, userId }, {});
    return session ? this.remember(session) : this.open(caller, id, { appName });
  }

  remembered(caller: Principal, id: string, expected: Expected): Session | undefined {
    const session = this.known.get(`${caller.tenant}/${id}`);
    return session && owns(caller, session) && fits(session, expected) ? session : undefined;
  }

  /** The session that a message is for, which is created if the message says whose it is. */
  async open(caller: Principal, id: string, expected: Expected): Promise<Session> {
    const userId = actingUser(caller, expected.userId);
    const session = (await this.services.store.of(caller.tenant).sessions.find(id))?.session;
    if (!session && expected.appName && userId)
      return this.create(caller, { appName: expected.appName, userId, sessionId: id });
    if (!session || !owns(caller, session)) {
      const cure = 'To create one, send "appName" and "userId" with an id that is not in use.';
      throw new KeelsonError('not_found', `${notFound('session', id).message} ${cure}`);
    }
    if (!fits(session, expected)) throw conflict(id);
    return this.remember(session);
  }

  async find(caller: Principal, id: string): Promise<FoundSession> {
    const found = await this.services.store.of(caller.tenant).sessions.find(id);
    if (!found || !owns(caller, found.session)) throw notFound('session', id);
    return found;
  }

  async get(caller: Principal, id: string): Promise<SessionDetail> {
    const { session } = await this.find(caller, id);
    const { sessions } = this.services.store.of(caller.tenant);
    const summary = await sessions.summary(session);
    if (!summary) throw notFound('session', id);
    return { ...summary, state: await sessions.state(session) };
  }

  list(caller: Principal, query: SessionsQuery): Promise<Page<SessionSummary>> {
    return this.services.store.of(caller.tenant).sessions.list({ ...query, userId: actingUser(caller, query.userId) });
  }

  /** The change is an event like any other, so it goes through the session's one writer. */
  async changeState(caller: Principal, id: string, stateDelta: JsonObject): Promise<SessionDetail> {
    const { catalog, office, feeds } = this.services;
    const { session } = await this.find(caller, id);
    if (caller.kind !== 'key') assertMayUse(caller, await agentFor(catalog, caller, session.appName), stateDelta);
    const eventId = crypto.randomUUID();
    const head = await office.post(session, (locked) =>
      locked.post({ kind: 'state', id: eventId, stateDelta }).then(() => locked.head.seq),
    );
    await drainWithin(feeds.follow(session, head, head), (event) => event.type === 'state' && event.id === eventId);
    const view = await this.get(caller, id);
    return { ...view, state: applyDelta(view.state, keysIn(stateDelta, 'session', 'user', 'app')) };
  }

  async delete(caller: Principal, id: string): Promise<void> {
    await this.remove((await this.find(caller, id)).session);
  }

  async fork(caller: Principal, id: string, request: { seq?: number; sessionId?: string }): Promise<SessionDetail> {
    const { catalog, store, files } = this.services;
    const { sessions } = store.of(caller.tenant);
    const { session, head } = await this.find(caller, id);
    const { seq = head.seq, sessionId = crypto.randomUUID() } = request;
    assertAddressable(sessionId);
    if (caller.kind !== 'key') assertMayUse(caller, await agentFor(catalog, caller, session.appName), undefined);
    if (seq > head.seq) throw faultAt('invalid_request', ['seq'], `The session's last event is ${head.seq}.`);
    const [events, initialState] = await Promise.all([
      store.journal.read(session, seq),
      sessions.initialState(session),
    ]);
    const asOf = seq < head.seq ? (events.at(-1)?.time ?? 0) : undefined;
    const fork = await sessions.copy(session, sessionId, { initialState, ...forkOf(events, initialState) });
    if (!fork)
      throw new KeelsonError('session_conflict', `There is already a session "${sessionId}". Choose another id.`);
    await files.copy(session, fork, asOf).catch(async (error: unknown) => {
      // A fork without its files would pass for a whole one, and keep its id from a second try.
      await this.delete(caller, sessionId);
      throw error;
    });
    return this.get(caller, sessionId);
  }

  async events(caller: Principal, id: string, after: number, limit: number): Promise<Page<Envelope>> {
    const { session, head } = await this.find(caller, id);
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
    const { session, head } = await this.find(caller, id);
    return this.services.feeds.follow(session, after, head.seq);
  }

  /** What hangs on the session goes first, so that after a crash a second DELETE still finds it. */
  private async remove(session: Session): Promise<void> {
    const { store, office, tasks, files } = this.services;
    const { sessions } = store.of(session.tenant);
    const removeDependants = async (): Promise<void> => {
      for (const child of await sessions.startedBy(session)) await this.remove(child);
      await files.forget(session);
    };
    await removeDependants();
    const holders = await sessions.delete(session);
    if (holders.token) office.poke(holders.token);
    tasks.stop(session.tenant, holders.tasks);
    store.journal.forget(session);
    this.known.delete(`${session.tenant}/${session.id}`);
    // A run that was still under way may have added to them.
    await removeDependants();
  }

  private remember(session: Session): Session {
    this.known.set(`${session.tenant}/${session.id}`, session);
    return session;
  }
}

/** Clients and proxies resolve these as steps of a path, even when they are escaped. */
function assertAddressable(id: string): void {
  if (id === '.' || id === '..') throw faultAt('invalid_request', ['sessionId'], `A URL cannot hold the id "${id}".`);
  const reserved = [TEMPORARY_PREFIX, TASK_PREFIX].find((prefix) => id.startsWith(prefix));
  if (reserved) throw faultAt('invalid_request', ['sessionId'], `Ids that begin with "${reserved}" are reserved.`);
}

function fits(session: Session, { appName = session.appName, userId = session.userId }: Expected): boolean {
  return session.appName === appName && session.userId === userId;
}

function conflict(id: string): KeelsonError {
  return new KeelsonError('session_conflict', `The session "${id}" belongs to another user or app. Choose another id.`);
}
