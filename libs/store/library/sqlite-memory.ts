import {
  type Memory,
  type MemoryQuery,
  type Recollection,
  type SessionInfo,
  type StoredEvent,
  textOf,
  unixTime,
} from '#core';
import { searchWords } from '../search/words.ts';
import { sharedOwners } from '../session.ts';
import type { Sqlite } from './sqlite.ts';

const ENTRY_WORDS = 50_000;
const QUERY_WORDS = 64;

/** Long-term memory on SQLite's full-text index, with the words that the server's search finds. */
export class SqliteMemory implements Memory {
  constructor(private readonly db: Sqlite) {}

  /** Remembers the text of the messages. */
  async add(session: SessionInfo, events: readonly StoredEvent[]): Promise<void> {
    for (const event of events) {
      if (event.type !== 'message' || event.rejected !== undefined) continue;
      const { content, author, time: timestamp, seq } = event;
      const role = content.role === 'user' ? 'user' : 'model';
      await this.insert(session, String(seq), {
        content: { role, parts: [{ text: textOf(content.parts) }] },
        author,
        timestamp,
      });
    }
  }

  save(session: SessionInfo, text: string): Promise<void> {
    const content: Recollection['content'] = { role: 'model', parts: [{ text }] };
    return this.insert(session, `fact ${text}`, { content, author: 'save_memory', timestamp: unixTime() });
  }

  async search({ query, limit = 10, exceptSession = '', ...user }: MemoryQuery): Promise<Recollection[]> {
    const words = await searchWords(query, QUERY_WORDS);
    if (!words) return [];
    const rows = this.db.query<{ body: string }>(
      `SELECT body FROM memory_words JOIN memories ON id = memory_words.rowid
       WHERE memory_words MATCH ? AND owner = ? AND session <> ? ORDER BY rank, id DESC LIMIT ?`,
      // The words hold no quotation marks.
      `"${[...new Set(words.split(' '))].join('" OR "')}"`,
      sharedOwners(user).userOwner,
      exceptSession,
      limit,
    );
    return rows.map(({ body }) => JSON.parse(body) as Recollection);
  }

  forget({ id }: SessionInfo): void {
    this.db.query('DELETE FROM memories WHERE session = ?', id);
  }

  private async insert(session: SessionInfo, origin: string, entry: Recollection): Promise<void> {
    const words = await searchWords(textOf(entry.content.parts), ENTRY_WORDS);
    if (!words) return;
    this.db.transaction(() => {
      const sql = 'INSERT OR IGNORE INTO memories (owner, session, origin, body) VALUES (?, ?, ?, ?) RETURNING id';
      const [added] = this.db.query<{ id: number }>(
        sql,
        sharedOwners(session).userOwner,
        session.id,
        origin,
        JSON.stringify(entry),
      );
      if (added)
        this.db.query('INSERT INTO memory_words (rowid, words) VALUES (CAST(? AS INTEGER), ?)', added.id, words);
    });
  }
}
