import { closeSync, existsSync, mkdirSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import type { DatabaseSync, SQLInputValue, StatementSync } from 'node:sqlite';
import { KeelsonError, messageOf } from '#core';

export const IN_MEMORY = ':memory:';

/** "KLSN". It tells our files from other programs'. */
const APPLICATION_ID = 0x4b4c534e;
const BUSY_MS = 5000;

const SCHEMA = `
  PRAGMA application_id = ${APPLICATION_ID};
  CREATE TABLE sessions (
    id TEXT PRIMARY KEY, key TEXT NOT NULL UNIQUE, app_name TEXT NOT NULL, user_id TEXT NOT NULL,
    seq INTEGER NOT NULL DEFAULT 0, floor INTEGER NOT NULL DEFAULT 0, token TEXT, pid INTEGER, held_until REAL);
  CREATE TABLE events (
    session TEXT REFERENCES sessions (key) ON DELETE CASCADE, seq INTEGER, body TEXT NOT NULL, PRIMARY KEY (session, seq));
  CREATE TABLE state (owner TEXT, name TEXT, value TEXT NOT NULL, PRIMARY KEY (owner, name));
  CREATE TABLE artifacts (
    owner TEXT, name TEXT, version INTEGER, mime_type TEXT NOT NULL, created_at REAL NOT NULL, data BLOB NOT NULL,
    PRIMARY KEY (owner, name, version));
  CREATE TABLE memories (
    id INTEGER PRIMARY KEY, owner TEXT NOT NULL, session TEXT NOT NULL, origin TEXT NOT NULL, body TEXT NOT NULL,
    UNIQUE (session, origin));
  CREATE VIRTUAL TABLE memory_words USING fts5 (words, tokenize = 'porter ascii');
  CREATE TRIGGER forget_words AFTER DELETE ON memories BEGIN DELETE FROM memory_words WHERE rowid = old.id; END;`;

/** The library's database, opened on first use. A commit is on the disk when it returns. */
export class Sqlite {
  private opened: DatabaseSync | undefined;
  private readonly statements = new Map<string, StatementSync>();

  constructor(private readonly path: string) {}

  query<Row>(sql: string, ...values: SQLInputValue[]): Row[] {
    let statement = this.statements.get(sql);
    if (!statement) this.statements.set(sql, (statement = this.db.prepare(sql)));
    return statement.all(...values).map((row) => ({ ...row }) as Row);
  }

  transaction<Result>(work: () => Result, mode: 'IMMEDIATE' | 'DEFERRED' = 'IMMEDIATE'): Result {
    const { db } = this;
    db.exec(`BEGIN ${mode}`);
    try {
      const result = work();
      db.exec('COMMIT');
      return result;
    } finally {
      if (db.isTransaction) db.exec('ROLLBACK');
    }
  }

  close(): void {
    this.statements.clear();
    this.opened?.close();
    this.opened = undefined;
  }

  private get db(): DatabaseSync {
    if (this.opened) return this.opened;
    const { path } = this;
    try {
      if (path !== IN_MEMORY) {
        mkdirSync(dirname(path), { recursive: true });
        // It holds conversations, so only its owner may read it.
        if (!existsSync(path)) closeSync(openSync(path, 'a', 0o600));
      }
      const db = (this.opened = new (process.getBuiltinModule('node:sqlite').DatabaseSync)(path, { timeout: BUSY_MS }));
      this.transaction(() => {
        if (this.query<{ application_id: number }>('PRAGMA application_id')[0]?.application_id === APPLICATION_ID)
          return;
        if (this.query('SELECT 1 FROM sqlite_schema').length > 0) throw new Error("it holds another program's tables");
        db.exec(SCHEMA);
      });
      db.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL');
      return db;
    } catch (cause) {
      this.close();
      throw new KeelsonError(
        'invalid_storage',
        `Cannot keep sessions in ${path}: ${messageOf(cause)}. Name another file.`,
        { cause },
      );
    }
  }
}
