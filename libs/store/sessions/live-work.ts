import type { Database } from '../database.ts';
import { type Session, sessionJson } from '../session.ts';

/** What one tenant has under way. A run that waits for a person is not. */
export class LiveWork {
  constructor(
    private readonly db: Database,
    private readonly tenant: string,
  ) {}

  async sessions(): Promise<Session[]> {
    const rows = await this.db.query<{ session: Session }>(
      `SELECT ${sessionJson('head')} AS session FROM session_heads head
       WHERE tenant = $1 AND (wake_at IS NOT NULL OR run_id IS NOT NULL AND NOT waiting)`,
      [this.tenant],
    );
    return rows.map((row) => row.session);
  }

  tasks(): Promise<{ id: string; session: Session }[]> {
    return this.db.query(
      `SELECT id, ${sessionJson('task')} AS session FROM tasks task WHERE tenant = $1 AND wake_at IS NOT NULL`,
      [this.tenant],
    );
  }
}
