import type { Page, RunStatus } from '#core';
import type { Firing, Schedule, ScheduleSpec } from '#core/api/schedules';
import type { Database } from '../database.ts';
import { type PageRequest, toPage } from '../paging.ts';
import { assertRoom } from './room.ts';

export interface StoredSchedule {
  id: string;
  schedule: Schedule;
  /** The last run that it started. */
  lastRunId: string | null;
  lastRunStatus: RunStatus | null;
  /** The database's clock, which all processes share, in unix seconds. */
  now: number;
}

type Row = Pick<Schedule, 'name' | 'userId' | 'paused' | 'nextAt' | 'createdAt' | 'updatedAt'> &
  Omit<StoredSchedule, 'schedule'> & { spec: string; lastFiring: string | null };

const SELECT = `
  SELECT name, id, user_id AS "userId", spec, paused, last_firing AS "lastFiring", last_run_id AS "lastRunId",
    extract(epoch FROM next_at)::float8 AS "nextAt", extract(epoch FROM now())::float8 AS now,
    extract(epoch FROM created_at)::float8 AS "createdAt", extract(epoch FROM updated_at)::float8 AS "updatedAt",
    (SELECT coalesce(r.status, CASE WHEN r.first_seq IS NULL THEN 'queued' ELSE 'running' END)
     FROM runs r WHERE r.tenant = s.tenant AND r.id = s.last_run_id) AS "lastRunStatus"
  FROM schedules s WHERE tenant = $1`;

export class ScheduleStore {
  constructor(
    private readonly db: Database,
    private readonly tenant: string,
  ) {}

  /** `tick` is the first from now on. One that is due stays due, unless the timing changes. */
  put(name: string, given: ScheduleSpec & { userId: string }, tick: number, max: number): Promise<Schedule> {
    const { tenant } = this;
    const { userId, paused, ...spec } = given;
    return this.db.transaction(async (tx) => {
      await assertRoom(tx, 'schedules', { tenant, name }, max);
      const [row] = await tx.query<Row>(`${SELECT} AND name = $2 FOR UPDATE`, [tenant, name]);
      const old = row && toStored(row).schedule;
      const isPaused = paused ?? old?.paused ?? false;
      const kept = old?.cron === spec.cron && old.timezone === spec.timezone ? old.nextAt : null;
      await tx.query(
        `INSERT INTO schedules (tenant, name, id, user_id, spec, paused, next_at, wake_at)
         VALUES ($1, $2, $3, $4, $5, $6, to_timestamp($7), to_timestamp($7))
         ON CONFLICT (tenant, name) DO UPDATE
         SET user_id = $4, spec = $5, paused = $6, next_at = excluded.next_at, wake_at = excluded.wake_at, updated_at = now()`,
        [tenant, name, crypto.randomUUID(), userId, JSON.stringify(spec), isPaused, isPaused ? null : (kept ?? tick)],
      );
      return toStored((await tx.query<Row>(`${SELECT} AND name = $2`, [tenant, name]))[0]!).schedule;
    });
  }

  async find(by: 'name' | 'id', value: string): Promise<StoredSchedule | undefined> {
    return (await this.db.query<Row>(`${SELECT} AND ${by} = $2`, [this.tenant, value])).map(toStored)[0];
  }

  async list({ limit, cursor = '' }: PageRequest): Promise<Page<Schedule>> {
    const text = `${SELECT} AND name > $2 ORDER BY name LIMIT $3`;
    const rows = await this.db.query<Row>(text, [this.tenant, cursor, limit + 1]);
    return toPage(
      rows,
      limit,
      (row) => row.name,
      (row) => toStored(row).schedule,
    );
  }

  async delete(name: string): Promise<boolean> {
    const text = 'DELETE FROM schedules WHERE tenant = $1 AND name = $2 RETURNING name';
    return (await this.db.query(text, [this.tenant, name])).length > 0;
  }

  /** `tick` is where it goes on. A schedule that is already as asked keeps its next tick. */
  async setPaused(name: string, paused: boolean, tick: number | null): Promise<void> {
    await this.db.query(
      `UPDATE schedules SET paused = $3, next_at = to_timestamp($4), wake_at = to_timestamp($4), updated_at = now()
       WHERE tenant = $1 AND name = $2 AND paused <> $3`,
      [this.tenant, name, paused, tick],
    );
  }

  /** The run that was started in a session under an idempotency key. */
  async runOf(sessionId: string, idempotencyKey: string): Promise<string | undefined> {
    const text = `
      SELECT r.id FROM sessions s JOIN runs r ON r.tenant = s.tenant AND r.session_key = s.key
      WHERE s.tenant = $1 AND s.id = $2 AND r.idempotency_key = $3`;
    return (await this.db.query<{ id: string }>(text, [this.tenant, sessionId, idempotencyKey]))[0]?.id;
  }

  /**
   * Notes a firing, and moves on from its tick, unless that has been done or the timing has changed. A firing that comes
   * too late for that is noted only if it has the latest run: the ids of runs are in order of time.
   */
  async record({ id, schedule }: StoredSchedule, firing: Firing, next: number | null): Promise<void> {
    const isAtTick = 'next_at = to_timestamp($6)';
    await this.db.query(
      `UPDATE schedules SET last_firing = $4, last_run_id = coalesce($5, last_run_id),
         next_at = CASE WHEN ${isAtTick} THEN to_timestamp($7) ELSE next_at END,
         wake_at = CASE WHEN ${isAtTick} THEN to_timestamp($7) ELSE wake_at END
       WHERE tenant = $1 AND name = $2 AND id = $3 AND (${isAtTick} OR $5 > coalesce(last_run_id, ''))`,
      [
        this.tenant,
        schedule.name,
        id,
        JSON.stringify(firing),
        firing.invocationId,
        firing.trigger === 'cron' ? firing.scheduledAt : null,
        next,
      ],
    );
  }
}

/** The scheduler's side, across tenants. */
export class DueSchedules {
  constructor(private readonly db: Database) {}

  /** Each is due again when its offer lapses, which `lapsesAt` tells apart from earlier ones. */
  offer(limit: number, seconds: number): Promise<{ tenant: string; id: string; lapsesAt: number }[]> {
    return this.db.query(
      `UPDATE schedules SET wake_at = now() + $2 * interval '1 s'
       WHERE ctid = ANY (ARRAY(
         SELECT ctid FROM schedules WHERE wake_at <= now() ORDER BY wake_at LIMIT $1 FOR UPDATE SKIP LOCKED))
       RETURNING tenant, id, round(extract(epoch FROM wake_at) * 1000)::float8 AS "lapsesAt"`,
      [limit, seconds],
    );
  }
}

function toStored({ id, now, lastRunId, lastRunStatus, name, spec, lastFiring, ...columns }: Row): StoredSchedule {
  const firing = lastFiring === null ? null : (JSON.parse(lastFiring) as Firing);
  if (firing?.invocationId && lastRunStatus) firing.status = lastRunStatus;
  const schedule = { name, ...(JSON.parse(spec) as ScheduleSpec), ...columns, lastFiring: firing };
  return { id, now, lastRunId, lastRunStatus, schedule };
}
