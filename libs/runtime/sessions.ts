import { faultAt, KeelsonError, type NewSession, notFound, type Page } from '#core';
import type { SessionDetail, SessionsQuery, SessionSummary } from '#core/api/sessions';
import { type Session, TASK_PREFIX } from '#store/session';
import type { FoundSession } from '#store/sessions/sessions';
import type { Store } from '#store/store';
import { TEMPORARY_PREFIX, temporaryId } from '#store/sessions/temporary-sessions';
import { LRUCache } from 'lru-cache';
import { actingUser, agentFor, assertMayUse, owns, type Principal, requiredUser } from './access.ts';
import type { AgentCatalog } from './catalog.ts';

type Expected = Partial<Pick<Session, 'appName' | 'userId'>>;

/** Creates sessions and finds them, for callers who may have them. */
export class Sessions {
  /** Spares a turn one query. A stale entry's key matches no row, so nothing can be written through it. */
  private readonly known = new LRUCache<string, Session>({ max: 20_000 });

  constructor(private readonly services: { store: Store; catalog: AgentCatalog }) {}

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

  forget({ tenant, id }: Session): void {
    this.known.delete(`${tenant}/${id}`);
  }

  private remember(session: Session): Session {
    this.known.set(`${session.tenant}/${session.id}`, session);
    return session;
  }
}

/** Clients and proxies resolve these as steps of a path, even when they are escaped. */
export function assertAddressable(id: string): void {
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
