import { type JsonObject, keysIn, notFound, type SessionInfo, type StoredEvent } from '#core';
import { LRUCache } from 'lru-cache';
import type { Database } from '../database.ts';
import type { TaskItem } from '../inbox-item.ts';
import { type Session, sharedOwners, stateWrites } from '../session.ts';
import type { Append, Idempotency, Receipt } from './entry.ts';
import { GroupCommit } from './group-commit.ts';
import { decodeRows, Rows } from './rows.ts';

const PAGE = { name: 'journal_page', text: 'SELECT journal_page($1, $2, $3, $4, 1048576) AS lines' };
const PAGE_EVENTS = 1000;
const CACHED_CHARS = 6 * 1024 * 1024;

/** A stretch of a session's log, and the length of its text. */
export interface History {
  /** The `seq` before its first event. */
  from: number;
  events: StoredEvent[];
  chars: number;
}

/** What the holder of a new lease needs in order to go on. */
export interface Claim {
  token: string;
  /** It may stop short of `seq`: pass it to `complete`. */
  history: History;
  seq: number;
  state: JsonObject;
  inbox: number;
  takeovers: number;
}

export type Opening = readonly Omit<StoredEvent, 'seq'>[];

/** The sessions' logs. A method that returns nothing was refused: the session is someone else's, or gone. */
export class Journal {
  private readonly commits: GroupCommit;
  /** A log only grows and a session's key is never reused, so a remembered stretch cannot be wrong. */
  private readonly histories = new LRUCache<string, History>({
    maxSize: CACHED_CHARS,
    sizeCalculation: (history): number => history.chars + 1,
  });

  constructor(
    private readonly db: Database,
    leaseSeconds: number,
  ) {
    this.commits = new GroupCommit(db, leaseSeconds);
  }

  async create(tenant: string, info: Omit<SessionInfo, 'key'>, state: JsonObject): Promise<Session | undefined> {
    const { id, appName, userId } = info;
    const initialState = JSON.stringify(keysIn(state, 'session'));
    const writes = stateWrites(info, state);
    const receipt = await this.commits.submit(() => ({
      entry: {
        op: 'create',
        tenant,
        id,
        appName,
        userId,
        initialState,
        state: writes.length ? writes : undefined,
      },
    }));
    return receipt.accepted ? { tenant, id, key: receipt.head_key, appName, userId } : undefined;
  }

  /** Takes an idle session and stores a run's first events, in one round trip. The claim is as of before them. */
  async start(
    session: Session,
    token: string,
    opening: Opening,
    idempotency?: Idempotency,
  ): Promise<Claim | undefined> {
    const { tenant, key } = session;
    const history = this.remembered(session);
    const rows = new Rows(session, opening);
    const { runId, stateDelta } = opening[0]!;
    const receipt = await this.commits.submit(() => ({
      entry: {
        op: 'start',
        tenant,
        key,
        token,
        runId,
        state: stateDelta && stateWrites(session, stateDelta),
        known: endOf(history),
        ...sharedOwners(session),
        ...idempotency,
      },
      rows,
    }));
    return toClaim(session, token, history, receipt, rows);
  }

  /** Takes a session that is due: its lease ran out, input waits for it, or this process held it under `lostToken`. */
  async claim(session: Session, token: string, lostToken?: string): Promise<Claim | undefined> {
    const { tenant, key } = session;
    const history = this.remembered(session);
    const receipt = await this.commits.submit(() => ({
      entry: {
        op: 'claim',
        tenant,
        key,
        token,
        lostToken,
        known: endOf(history),
        ...sharedOwners(session),
      },
    }));
    return toClaim(session, token, history, receipt);
  }

  /** Returns the inbox counter. Repeating an append whose outcome is unknown is safe. */
  async append(session: Session, take: () => { append: Append; rows: Rows }): Promise<number | undefined> {
    const receipt = await this.commits.submit(() => {
      const { append, rows } = take();
      return {
        entry: { op: 'append', tenant: session.tenant, key: session.key, ...append },
        rows,
      };
    });
    return receipt.accepted ? receipt.head_inbox : undefined;
  }

  /** Ends an open task and posts its result, in one commit. Returns who holds the session. Repeating it is safe. */
  async endTask(
    { tenant, key }: Session,
    { result, ...item }: Omit<TaskItem, 'background'>,
    token?: string,
  ): Promise<{ holder: string | null } | undefined> {
    const status = result.error ? (result.error.code === 'cancelled' ? 'cancelled' : 'failed') : 'completed';
    const texts = { result: JSON.stringify(result), item: JSON.stringify(item) };
    const receipt = await this.commits.submit(() => ({
      entry: { op: 'endTask', tenant, key, taskId: item.taskId, token, status, ...texts },
    }));
    return receipt.accepted ? { holder: receipt.head_token } : undefined;
  }

  /** The next events in (after, upTo]: at least one, and about a megabyte at most. */
  async page(session: Session, after: number, upTo: number): Promise<History> {
    const last = Math.min(upTo, after + PAGE_EVENTS);
    const [row] = await this.db.query<{ lines: string | null }>(PAGE, [session.tenant, session.key, after, last]);
    if (!row?.lines) throw notFound('session', session.id);
    return { from: after, events: decodeRows(row.lines, session, after, last), chars: row.lines.length };
  }

  async complete(session: Session, history: History, seq: number): Promise<void> {
    while (endOf(history) < seq) {
      const page = await this.page(session, endOf(history), seq);
      history.events.push(...page.events);
      history.chars += page.chars;
    }
  }

  async read(session: Session, upTo: number): Promise<StoredEvent[]> {
    const history: History = { from: 0, events: [], chars: 0 };
    await this.complete(session, history, upTo);
    return history.events;
  }

  /** `history` holds committed events only. Those up to `floor` are not needed again. */
  remember(session: Session, { from, events, chars }: History, floor: number): void {
    const kept = events.slice(Math.max(0, floor - from));
    const keptChars = kept.length === events.length ? chars : JSON.stringify(kept).length;
    this.histories.set(cacheKey(session), { from: from + events.length - kept.length, events: kept, chars: keptChars });
  }

  forget(session: Session): void {
    this.histories.delete(cacheKey(session));
  }

  private remembered(session: Session): History {
    const known = this.histories.get(cacheKey(session));
    return { from: known?.from ?? 0, events: known?.events.slice() ?? [], chars: known?.chars ?? 0 };
  }
}

function endOf({ from, events }: History): number {
  return from + events.length;
}

function cacheKey({ tenant, key }: Session): string {
  return `${tenant}/${key}`;
}

function toClaim(session: Session, token: string, history: History, receipt: Receipt, added?: Rows): Claim | undefined {
  if (!receipt.accepted) return undefined;
  if (endOf(history) < receipt.head_floor) Object.assign(history, { from: receipt.head_floor, events: [], chars: 0 });
  history.events.push(...decodeRows(receipt.history, session, endOf(history)));
  history.chars += (receipt.history?.length ?? 0) + (added?.chars ?? 0);
  return {
    token,
    history,
    seq: receipt.head_seq - (added?.count ?? 0),
    state: JSON.parse(`{${receipt.state_json ?? ''}}`) as JsonObject,
    inbox: receipt.head_inbox,
    takeovers: receipt.head_takeovers,
  };
}
