import { wasRefused } from '../database-error.ts';
import type { Database } from '../database.ts';
import type { Entry, Receipt } from './entry.ts';
import { ROW_SEPARATOR, type Row, type Rows } from './rows.ts';

const COMMIT = { name: 'journal_commit', text: 'SELECT * FROM journal_commit($1, $2, $3)' };
const MAX_BATCH_CHARS = 4 * 1024 * 1024;
const MAX_BATCH_ENTRIES = 256;

export interface Write {
  entry: Entry;
  rows?: Rows;
}

interface Waiter {
  /** Called as late as can be, so that the write takes in all that has happened meanwhile. */
  take(): Write;
  resolve(receipt: Receipt): void;
  reject(error: unknown): void;
}

interface Taken extends Waiter {
  order: string;
  json: string;
  rows: readonly Row[];
}

/** While one commit is in flight, the writes of all sessions gather into the next. There is no timer. */
export class GroupCommit {
  private readonly waiters: Waiter[] = [];
  private isBusy = false;

  constructor(
    private readonly db: Database,
    private readonly leaseSeconds: number,
  ) {}

  submit(take: () => Write): Promise<Receipt> {
    return new Promise((resolve, reject) => {
      this.waiters.push({ take, resolve, reject });
      this.schedule();
    });
  }

  private schedule(): void {
    if (this.isBusy || this.waiters.length === 0) return;
    this.isBusy = true;
    setImmediate(() => {
      void this.commit(this.takeBatch()).then(() => {
        this.isBusy = false;
        this.schedule();
      });
    });
  }

  private takeBatch(): Taken[] {
    const batch: Taken[] = [];
    let chars = 0;
    for (const waiter of this.waiters) {
      if (chars > MAX_BATCH_CHARS || batch.length === MAX_BATCH_ENTRIES) break;
      const { entry, rows: written } = waiter.take();
      const rows = written?.list ?? [];
      const [ends, times] = [rows.map((row) => row.end), rows.map((row) => row.time)];
      const json = JSON.stringify(Object.assign(entry, { added: written?.count ?? 0, ends, times }));
      chars += json.length + (written?.chars ?? 0);
      batch.push({ ...waiter, order: entry.key ?? `${entry.tenant}/${'id' in entry ? entry.id : ''}`, json, rows });
    }
    this.waiters.splice(0, batch.length);
    // Every process locks in the same order, so two batches cannot deadlock.
    return batch.sort((a, b) => (a.order < b.order ? -1 : Number(a.order > b.order)));
  }

  private async commit(batch: Taken[]): Promise<void> {
    try {
      const entries = `[${batch.map((write) => write.json).join(',')}]`;
      const bodies = batch.flatMap((write) => write.rows.map((row) => row.body)).join(ROW_SEPARATOR);
      const receipts = await this.db.query<Receipt>(COMMIT, [entries, bodies, this.leaseSeconds]);
      batch.forEach((write, i) => write.resolve(receipts[i]!));
    } catch (error) {
      // One locked or faulty session must neither fail the others nor hold up the next batch.
      const shouldSplit = batch.length > 1 && wasRefused(error);
      for (const write of batch) {
        if (shouldSplit) void this.commit([write]);
        else write.reject(error);
      }
    }
  }
}
