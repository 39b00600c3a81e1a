import type { CallResult, Json, JsonObject, Page } from '#core';
import type { Database, Queryable } from './database.ts';
import type { TaskSpec } from './inbox-item.ts';
import { numericCursor, type PageRequest, toPage } from './paging.ts';
import type { Session } from './session.ts';

export type TaskStatus = 'awaiting_approval' | 'queued' | 'running' | 'completed' | 'failed' | 'cancelled';

export interface Task {
  id: string;
  status: TaskStatus;
  background: boolean;
  attempts: number;
  spec: TaskSpec;
  progress?: Json;
  result?: CallResult;
  createdAt: number;
}

export interface ClaimedTask extends Pick<Task, 'id' | 'attempts' | 'spec'> {
  session: Session;
  token: string;
  /** An earlier attempt began and never reported. */
  wasCut: boolean;
}

interface Row extends Pick<Task, 'id' | 'status' | 'background' | 'attempts'> {
  position: string;
  spec: string;
  edited_args: string | null;
  progress: string | null;
  result: string | null;
  created_at: Date;
}

interface ClaimRow extends Pick<Row, 'spec' | 'edited_args' | 'attempts'>, Pick<ClaimedTask, 'session' | 'wasCut'> {}

const ADMIT = { name: 'tasks_admit', text: 'SELECT * FROM tasks_admit($1, $2, $3) AS admitted (id, attempts)' };
const CLAIM = {
  name: 'tasks_claim',
  text: 'SELECT * FROM tasks_claim($1, $2, $3, $4) AS claimed (spec, edited_args, attempts, "wasCut", session)',
};

/** Every change of a task is a compare-and-set on its row, so a job that is delivered twice does no harm. */
export class TaskStore {
  constructor(
    private readonly db: Database,
    private readonly tenant: string,
  ) {}

  async list(session: Session, page: PageRequest): Promise<Page<Task>> {
    const rows = await this.db.query<Row>(
      'SELECT * FROM tasks WHERE tenant = $1 AND session_key = $2 AND position > $3 ORDER BY position LIMIT $4',
      [this.tenant, session.key, numericCursor(page) ?? 0, page.limit + 1],
    );
    return toPage(rows, page.limit, (row) => row.position, toTask);
  }

  find(session: Session, id: string): Promise<Task | undefined> {
    return this.one(this.db, 'SELECT * FROM tasks WHERE tenant = $1 AND id = $2 AND session_key = $3', id, session.key);
  }

  /**
   * The tasks that need a job now: due ones, as far as the tenant's share has room, and those whose offer or lease ran
   * out. The rest of a flood stays in the table, so it cannot stand in front of another tenant's work in the queue.
   */
  admit(share: number, leaseSeconds: number): Promise<{ id: string; attempts: number }[]> {
    return this.db.query(ADMIT, [this.tenant, share, leaseSeconds]);
  }

  /** This commit is the record that the call was started. */
  async claim(id: string, token: string, leaseSeconds: number): Promise<ClaimedTask | undefined> {
    const [row] = await this.db.query<ClaimRow>(CLAIM, [this.tenant, id, token, leaseSeconds]);
    return row && { id, token, spec: specOf(row), attempts: row.attempts, session: row.session, wasCut: row.wasCut };
  }

  async saveProgress({ id, token }: ClaimedTask, progress: Json): Promise<void> {
    const text = 'UPDATE tasks SET progress = $4 WHERE tenant = $1 AND id = $2 AND token = $3';
    await this.db.query(text, [this.tenant, id, token, JSON.stringify(progress)]);
  }

  async retryLater({ id, token }: ClaimedTask, delaySeconds: number): Promise<void> {
    await this.db.query(
      `UPDATE tasks SET status = 'queued', token = NULL, admitted = false, wake_at = now() + $4 WHERE tenant = $1 AND id = $2 AND token = $3`,
      [this.tenant, id, token, delaySeconds],
    );
  }

  approve(id: string, args: JsonObject | undefined): Promise<Task | undefined> {
    return this.one(
      this.db,
      `UPDATE tasks SET status = 'queued', wake_at = now(), edited_args = $3
       WHERE tenant = $1 AND id = $2 AND status = 'awaiting_approval' RETURNING *`,
      id,
      args && JSON.stringify(args),
    );
  }

  detach(tx: Queryable, id: string): Promise<Task | undefined> {
    const text =
      'UPDATE tasks SET background = true, detach_at = NULL WHERE tenant = $1 AND id = $2 AND detach_at IS NOT NULL RETURNING *';
    return this.one(tx, text, id);
  }

  private async one(on: Queryable, text: string, id: string, ...values: unknown[]): Promise<Task | undefined> {
    const [row] = await on.query<Row>(text, [this.tenant, id, ...values]);
    return row && toTask(row);
  }
}

function specOf(row: Pick<Row, 'spec' | 'edited_args'>): TaskSpec {
  const spec = JSON.parse(row.spec) as TaskSpec;
  if (row.edited_args) spec.functionCall.args = JSON.parse(row.edited_args) as JsonObject;
  return spec;
}

function toTask(row: Row): Task {
  return {
    id: row.id,
    status: row.status,
    background: row.background,
    attempts: row.attempts,
    spec: specOf(row),
    progress: row.progress === null ? undefined : (JSON.parse(row.progress) as Json),
    result: row.result === null ? undefined : (JSON.parse(row.result) as CallResult),
    createdAt: row.created_at.getTime() / 1000,
  };
}
