import type { Inbox, LockedSession } from '#store/inbox';
import type { Session } from '#store/session';
import type { Bus } from './bus/bus.ts';
import { processOf } from './leases.ts';

/** The one way into a session that someone else may hold: store in its inbox, then tell whoever should act. */
export class PostOffice {
  constructor(
    private readonly inbox: Inbox,
    private readonly bus: Bus,
    private readonly wake: (session: Session) => void,
  ) {}

  async post<Result>(session: Session, work: (locked: LockedSession) => Promise<Result>): Promise<Result> {
    const [result, { posts, head }] = await this.inbox.lock(
      session,
      async (locked) => [await work(locked), locked] as const,
    );
    if (posts > 0) this.tell(session, head.token);
    return result;
  }

  /** For what is already in the inbox. `holder` is the session's token as of that commit. */
  tell(session: Session, holder: string | null): void {
    if (holder) this.poke(holder);
    else this.wake(session);
  }

  poke(token: string): void {
    this.bus.send(processOf(token), { type: 'poke', token });
  }
}
