import { randomUUID } from 'node:crypto';
import {
  deltaOf,
  type Hold,
  type Journal,
  KeelsonError,
  notFound,
  sessionBusy,
  type SessionInfo,
  sessionLost,
  type SessionRecord,
} from '#core';
import { Database } from '../database.ts';
import type { Append } from '../journal/entry.ts';
import { Rows } from '../journal/rows.ts';
import { Journal as Log } from '../journal/journal.ts';
import { migrate } from '../postgres/migrate.ts';
import { type Session, stateWrites } from '../session.ts';
import { SessionStore } from '../sessions/sessions.ts';

const RENEWALS_PER_LEASE = 4;

/** The server claims only sessions that are due. This also takes one that nobody holds, and renews one's own lease. */
const LEASE = `UPDATE session_heads SET token = $3, wake_at = now() + $4
  WHERE tenant = $1 AND session_key = $2 AND (token = $3 OR (token IS NULL AND $5))`;
const RELEASE = `UPDATE session_heads SET token = NULL, wake_at = NULL
  WHERE tenant = $1 AND session_key = $2 AND token = $3`;

/** Migrates it. A server would take over the sessions whose lease ran out, and fail them for lack of their agents. */
export async function openJournalDatabase(url: string, poolSize: number): Promise<Database> {
  await migrate(url);
  const db = new Database(url, poolSize);
  if ((await db.query("SELECT FROM settings WHERE name = 'deployment'")).length === 0) return db;
  await db.close();
  throw new KeelsonError('invalid_storage', "This database is a Keelson server's. Give the library one of its own.");
}

/** The server's journal, for a process that has no server around it. */
export class PostgresJournal implements Journal {
  private readonly log: Log;
  private readonly sessions: SessionStore;

  constructor(
    private readonly db: Database,
    private readonly tenant: string,
    private readonly leaseSeconds: number,
  ) {
    this.log = new Log(db, leaseSeconds);
    this.sessions = new SessionStore(db, tenant);
  }

  async create(info: Omit<SessionInfo, 'key'>): Promise<void> {
    await this.log.create(this.tenant, info, {});
  }

  async hold(id: string): Promise<Hold> {
    const { session } = (await this.sessions.find(id)) ?? {};
    if (!session) throw notFound('session', id);
    const token = randomUUID();
    const held = [this.tenant, session.key, token];
    await this.db.query(LEASE, [...held, this.leaseSeconds, true]);
    const claim = await this.log.claim(session, token);
    if (!claim) throw sessionBusy(id);
    await this.log.complete(session, claim.history, claim.seq);
    // If no renewal gets through, the token still keeps a second writer from doing harm.
    const renew = (): void => void this.db.query(LEASE, [...held, this.leaseSeconds, false]).catch(() => {});
    const renewal = setInterval(renew, (this.leaseSeconds * 1000) / RENEWALS_PER_LEASE).unref();
    let end = claim.seq;
    return {
      session: infoOf(session),
      state: claim.state,
      events: claim.history.events,
      from: claim.history.from,
      append: async (events, floor) => {
        // The server's journal would take events that it already has for a repeat, and accept them.
        if (events[0]?.seq !== end + 1) throw sessionLost(id);
        const state = stateWrites(session, deltaOf(events));
        const append: Append = { token, seq: end, floor: floor || undefined, progress: true, state };
        const inbox = await this.log.append(session, () => ({ append, rows: new Rows(session, events) }));
        if (inbox === undefined) throw sessionLost(id);
        end += events.length;
      },
      release: async () => {
        clearInterval(renewal);
        await this.db.query(RELEASE, held);
      },
    };
  }

  async read(id: string): Promise<SessionRecord | undefined> {
    const { session, head } = (await this.sessions.find(id)) ?? {};
    if (!session || !head) return undefined;
    const [events, state] = await Promise.all([this.log.read(session, head.seq), this.sessions.state(session)]);
    return { session: infoOf(session), events, state };
  }

  async delete(id: string): Promise<void> {
    const found = await this.sessions.find(id);
    if (found) await this.sessions.delete(found.session);
  }
}

function infoOf({ tenant: _tenant, ...info }: Session): SessionInfo {
  return info;
}
