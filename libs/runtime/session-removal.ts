import type { Session } from '#store/session';
import type { Store } from '#store/store';
import type { Principal } from './access.ts';
import type { PostOffice } from './post-office.ts';
import type { SessionFiles } from './session-files.ts';
import type { Sessions } from './sessions.ts';
import type { Tasks } from './tasks/tasks.ts';

interface RemovalServices {
  sessions: Sessions;
  store: Store;
  office: PostOffice;
  tasks: Tasks;
  files: SessionFiles;
}

/** Deletes a session with all that hangs on it, and stops its work. */
export class SessionRemoval {
  constructor(private readonly services: RemovalServices) {}

  async delete(caller: Principal, id: string): Promise<void> {
    await this.remove((await this.services.sessions.find(caller, id)).session);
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
    this.services.sessions.forget(session);
    // A run that was still under way may have added to them.
    await removeDependants();
  }
}
