import type { Session } from '#store/session';

/** What a session has outside its log: artifacts and a workspace. */
export interface SessionFiles {
  forget(session: Session): Promise<void>;
  copy(origin: Session, fork: Session, asOf: number | undefined): Promise<void>;
}
