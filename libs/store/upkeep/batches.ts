import pg from 'pg';
import type { Database, Queryable } from '../database.ts';

const ROWS_AT_ONCE = 2000;

/** A scan would pass over all that was deleted before, in every batch. */
const BY_INDEX = 'SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL jit = off';

const TABLES = `
  SELECT relname AS name, ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = t.oid) AS columns,
    ARRAY(SELECT conrelid::regclass::text FROM pg_constraint WHERE confrelid = t.oid AND conrelid <> t.oid) AS referrers
  FROM pg_class t
  WHERE relkind = 'r' AND relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = 'tenants'::regclass)
    AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = t.oid AND attname = 'tenant')
  ORDER BY relname`;

interface Table {
  name: string;
  columns: string[];
  referrers: string[];
}

/** Long work on one tenant's rows, as short transactions. `admit` opens each, and throws to end the work. */
export class Batches {
  private tables: Table[] | undefined;

  constructor(
    private readonly db: Database,
    readonly tenant: string,
    private readonly signal: AbortSignal,
    private readonly admit?: (tx: Queryable) => Promise<void>,
  ) {}

  transaction<Result>(work: (tx: Queryable) => Promise<Result>): Promise<Result> {
    return this.db.transaction(async (tx) => {
      this.signal.throwIfAborted();
      await tx.query(BY_INDEX);
      await this.admit?.(tx);
      return work(tx);
    });
  }

  /** `$1` is the tenant. */
  query<Row>(text: string, ...values: unknown[]): Promise<Row[]> {
    return this.transaction((tx) => tx.query<Row>(text, [this.tenant, ...values]));
  }

  /** It ends when it finds no row, not when it deletes none: another process may have been quicker with a batch. */
  async purge(table: string, condition = 'true', ...values: unknown[]): Promise<void> {
    const name = pg.escapeIdentifier(table);
    const text = `
      WITH batch AS (SELECT ctid FROM ${name} WHERE tenant = $1 AND ${condition} LIMIT ${ROWS_AT_ONCE}),
      gone AS (DELETE FROM ${name} WHERE ctid = ANY (ARRAY(SELECT ctid FROM batch)))
      SELECT FROM batch LIMIT 1`;
    while ((await this.query(text, ...values)).length > 0);
  }

  /**
   * From the catalog, so that a new table cannot be forgotten. Each comes before those that it refers to, so no
   * deletion is refused, and none cascades past its batch.
   */
  async tablesWith(column: string): Promise<string[]> {
    const tables = (this.tables ??= await this.db.query<Table>(TABLES));
    const ordered = new Set<Table>();
    const add = (table: Table): void => {
      tables.filter(({ name }) => table.referrers.includes(name)).forEach(add);
      ordered.add(table);
    };
    tables.forEach(add);
    return [...ordered].filter(({ columns }) => columns.includes(column)).map(({ name }) => name);
  }
}
