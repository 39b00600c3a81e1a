import { randomUUID } from 'node:crypto';
import {
  deltaOf,
  type Hold,
  type Journal,
  type Json,
  notFound,
  sessionBusy,
  type SessionInfo,
  sessionLost,
  type SessionRecord,
  type StoredEvent,
} from '#core';
import { sharedOwners, stateWrites } from '../session.ts';
import type { Sqlite } from './sqlite.ts';

interface Head extends SessionInfo {
  floor: number;
  pid: number | null;
  heldUntil: number;
}

const RENEWALS_PER_LEASE = 4;

/** Sessions in a file that several processes of one machine may share. */
export class SqliteJournal implements Journal {
  constructor(
    private readonly db: Sqlite,
    private readonly leaseSeconds: number,
  ) {}

  async create({ id, appName, userId }: Omit<SessionInfo, 'key'>): Promise<void> {
    const sql = 'INSERT INTO sessions (id, key, app_name, user_id) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING';
    this.db.query(sql, id, randomUUID(), appName, userId);
  }

  async hold(id: string): Promise<Hold> {
    const token = randomUUID();
    const record = this.db.transaction(() => {
      const head = this.head(id);
      if (!head) throw notFound('session', id);
      if (head.pid !== null && head.heldUntil > Date.now() && isAlive(head.pid)) throw sessionBusy(id);
      this.db.query('UPDATE sessions SET token = ?, pid = ? WHERE id = ?', token, process.pid, id);
      this.renew(id, token);
      return { ...this.recordOf(head, head.floor), from: head.floor };
    });
    const renewal = setInterval(() => this.renew(id, token), (this.leaseSeconds * 1000) / RENEWALS_PER_LEASE).unref();
    return {
      ...record,
      append: async (events, floor) => this.db.transaction(() => this.append(record.session, token, events, floor)),
      release: async () => {
        clearInterval(renewal);
        this.db.query('UPDATE sessions SET token = NULL, pid = NULL WHERE id = ? AND token = ?', id, token);
      },
    };
  }

  async read(id: string): Promise<SessionRecord | undefined> {
    return this.db.transaction(() => {
      const head = this.head(id);
      return head && this.recordOf(head, 0);
    }, 'DEFERRED');
  }

  async delete(id: string): Promise<void> {
    this.db.transaction(() => {
      const [gone] = this.db.query<{ key: string }>('DELETE FROM sessions WHERE id = ? RETURNING key', id);
      if (gone) this.db.query('DELETE FROM state WHERE owner = ?', gone.key);
    });
  }

  private append(session: SessionInfo, token: string, events: readonly StoredEvent[], floor: number): void {
    const { db } = this;
    const sql =
      'UPDATE sessions SET seq = seq + ?, floor = max(floor, ?) WHERE id = ? AND token = ? AND seq = ? RETURNING 1';
    if (db.query(sql, events.length, floor, session.id, token, (events[0]?.seq ?? 0) - 1).length === 0)
      throw sessionLost(session.id);
    for (const event of events)
      db.query('INSERT INTO events VALUES (?, ?, ?)', session.key, event.seq, JSON.stringify(event));
    for (const { owner = session.key, name, value } of stateWrites(session, deltaOf(events))) {
      if (value === 'null') db.query('DELETE FROM state WHERE owner = ? AND name = ?', owner, name);
      else db.query('REPLACE INTO state VALUES (?, ?, ?)', owner, name, value);
    }
  }

  private renew(id: string, token: string): void {
    try {
      const until = Date.now() + this.leaseSeconds * 1000;
      this.db.query('UPDATE sessions SET held_until = ? WHERE id = ? AND token = ?', until, id, token);
    } catch {
      // The next round may succeed. If none does, the token still keeps a second writer from doing harm.
    }
  }

  private head(id: string): Head | undefined {
    const columns = 'id, key, app_name AS appName, user_id AS userId, floor, pid, held_until AS heldUntil';
    return this.db.query<Head>(`SELECT ${columns} FROM sessions WHERE id = ?`, id)[0];
  }

  private recordOf({ id, key, appName, userId }: Head, from: number): SessionRecord {
    const session = { id, key, appName, userId };
    const events = this.db.query<{ body: string }>(
      'SELECT body FROM events WHERE session = ? AND seq > ? ORDER BY seq',
      key,
      from,
    );
    const owners = [key, ...Object.values(sharedOwners(session))];
    const state = this.db.query<{ name: string; value: string }>(
      'SELECT name, value FROM state WHERE owner IN (?, ?, ?)',
      ...owners,
    );
    return {
      session,
      events: events.map(({ body }) => JSON.parse(body) as StoredEvent),
      state: Object.fromEntries(state.map(({ name, value }) => [name, JSON.parse(value) as Json])),
    };
  }
}

/** After a crash, this spares the wait for the lease to run out. */
function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'ESRCH';
  }
}
