import { hasCode } from '#core';
import type { Cipher } from '#platform/cipher';
import type { Database } from '../database.ts';

/** Both are quoted for SQL. */
export interface SealedColumn {
  table: string;
  column: string;
}

export interface Pass {
  resealed: number;
  /** They open under no key that is here. */
  damaged: number;
}

/** Of 8 kB each. A batch holds its rows' locks for some milliseconds. */
const PAGES_PER_BATCH = 16;

/** Moves every tenant's sealed values to the active key, beside live writes. */
export class Resealing {
  constructor(
    private readonly db: Database,
    private readonly cipher: Cipher,
  ) {}

  /** Asking the database means that a new table cannot be forgotten. */
  columns(): Promise<SealedColumn[]> {
    return this.db.query(
      `SELECT quote_ident(table_name) AS "table", quote_ident(column_name) AS "column" FROM information_schema.columns
       WHERE table_schema = current_schema() AND column_name LIKE '%sealed%' AND data_type = 'text' ORDER BY 1, 2`,
    );
  }

  /** The values that are under another key. */
  async countLeft({ table, column }: SealedColumn): Promise<number> {
    const text = `SELECT count(*)::integer AS count FROM ${table} WHERE NOT starts_with(${column}, $1)`;
    return (await this.db.query<{ count: number }>(text, [this.cipher.label]))[0]!.count;
  }

  /** Reads the table once, in its order on disk. It misses a row that another writer has locked, or moves meanwhile. */
  async pass(target: SealedColumn): Promise<Pass> {
    const [size] = await this.db.query<{ pages: number }>(
      `SELECT (pg_relation_size($1::regclass) / current_setting('block_size')::integer)::integer AS pages`,
      [target.table],
    );
    const pass = { resealed: 0, damaged: 0 };
    for (let page = 0; page < size!.pages; page += PAGES_PER_BATCH) await this.batch(target, page, pass);
    return pass;
  }

  /** It takes no lock that it would have to wait for, and replaces a value only if that is still the one it read. */
  private async batch({ table, column }: SealedColumn, page: number, pass: Pass): Promise<void> {
    const rows = await this.db.query<{ at: string; sealed: string }>(
      `SELECT ctid::text AS at, ${column} AS sealed FROM ${table}
       WHERE ctid >= $1::tid AND ctid < $2::tid AND NOT starts_with(${column}, $3)`,
      [`(${page},0)`, `(${page + PAGES_PER_BATCH},0)`, this.cipher.label],
    );
    const moved = rows.flatMap(({ at, sealed }) => {
      try {
        return { at, sealed, next: this.cipher.reseal(sealed) };
      } catch (error) {
        if (!hasCode(error, 'wrong_secret_key')) throw error;
        pass.damaged++;
        return [];
      }
    });
    if (moved.length === 0) return;
    const updated = await this.db.query(
      `UPDATE ${table} t SET ${column} = moved.next FROM unnest($1::tid[], $2::text[], $3::text[]) AS moved (at, was, next)
       WHERE t.ctid = ANY (ARRAY(SELECT ctid FROM ${table} WHERE ctid = ANY ($1) FOR NO KEY UPDATE SKIP LOCKED))
         AND t.ctid = moved.at AND t.${column} = moved.was
       RETURNING 1`,
      [moved.map(({ at }) => at), moved.map(({ sealed }) => sealed), moved.map(({ next }) => next)],
    );
    pass.resealed += updated.length;
  }
}
