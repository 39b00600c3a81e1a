import { faultAt, KeelsonError } from '#core';
import type { SessionDetail } from '#core/api/sessions';
import type { Store } from '#store/store';
import { agentFor, assertMayUse, type Principal } from './access.ts';
import type { AgentCatalog } from './catalog.ts';
import { forkOf } from './fork.ts';
import type { SessionFiles } from './session-files.ts';
import type { SessionRemoval } from './session-removal.ts';
import { assertAddressable, type Sessions } from './sessions.ts';

interface ForkServices {
  sessions: Sessions;
  removal: SessionRemoval;
  store: Store;
  catalog: AgentCatalog;
  files: SessionFiles;
}

/** Copies a session, with its files, as it was at an event. */
export class SessionForks {
  constructor(private readonly services: ForkServices) {}

  async fork(caller: Principal, id: string, request: { seq?: number; sessionId?: string }): Promise<SessionDetail> {
    const { sessions, removal, catalog, store, files } = this.services;
    const { sessions: rows } = store.of(caller.tenant);
    const { session, head } = await sessions.find(caller, id);
    const { seq = head.seq, sessionId = crypto.randomUUID() } = request;
    assertAddressable(sessionId);
    if (caller.kind !== 'key') assertMayUse(caller, await agentFor(catalog, caller, session.appName), undefined);
    if (seq > head.seq) throw faultAt('invalid_request', ['seq'], `The session's last event is ${head.seq}.`);
    const [events, initialState] = await Promise.all([store.journal.read(session, seq), rows.initialState(session)]);
    const asOf = seq < head.seq ? (events.at(-1)?.time ?? 0) : undefined;
    const fork = await rows.copy(session, sessionId, { initialState, ...forkOf(events, initialState) });
    if (!fork)
      throw new KeelsonError('session_conflict', `There is already a session "${sessionId}". Choose another id.`);
    await files.copy(session, fork, asOf).catch(async (error: unknown) => {
      // A fork without its files would pass for a whole one, and keep its id from a second try.
      await removal.delete(caller, sessionId);
      throw error;
    });
    return sessions.get(caller, sessionId);
  }
}
