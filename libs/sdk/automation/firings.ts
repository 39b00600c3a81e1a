import { KeelsonError, NewMessage, type RunStatus } from '#core';
import type { Firing } from '#core/api/schedules';
import type { Logger } from '#platform/logger';
import type { Principal } from '#runtime/access';
import type { Runtime } from '#runtime/runtime';
import type { StoredSchedule } from '#store/automation/schedules';
import type { Store } from '#store/store';
import { hash } from 'node:crypto';
import { tickAfter } from './cron.ts';

type Outcome = Omit<Firing, 'scheduledAt' | 'firedAt' | 'trigger'>;

/** These pass by themselves, so the tick stays due and is offered again. */
const PASSING = new Set(['unavailable', 'shutting_down', 'too_many_runs']);
const UNFINISHED = new Set<RunStatus | null>(['queued', 'running', 'waiting']);

/** What a schedule goes by as a caller and as a user. */
export function ownNameOf(schedule: string): string {
  return `schedule:${schedule}`;
}

/** Starts schedules' runs. A firing's session and idempotency key follow from its tick, so a repeat finds the same run. */
export class Firings {
  constructor(
    private readonly store: Store,
    private readonly runtime: Pick<Runtime, 'runner' | 'throttle'>,
    private readonly logger: Logger,
  ) {}

  /** The next tick is the first after now, so however many were missed, there is one firing. */
  async byTick(tenant: string, id: string): Promise<void> {
    const { schedules } = this.store.of(tenant);
    const stored = await schedules.find('id', id);
    const tick = stored?.schedule.nextAt;
    if (!tick || tick > stored.now) return;
    const outcome = await this.outcomeOf(tenant, stored, tick).catch((error: unknown) => this.failureOf(tenant, error));
    if (!outcome) return;
    const firing: Firing = { scheduledAt: tick, firedAt: stored.now, trigger: 'cron', ...outcome };
    await schedules.record(stored, firing, await tickAfter(stored.schedule, stored.now));
  }

  /** Neither a pause nor an earlier run holds this back, and the next tick stays as it is. */
  async byRequest(tenant: string, stored: StoredSchedule, idempotencyKey: string): Promise<Firing> {
    const key = keyOf(stored, 'manual', idempotencyKey);
    const outcome = (await this.known(tenant, key)) ?? (await this.start(tenant, stored, key));
    const firing: Firing = { scheduledAt: stored.now, firedAt: stored.now, trigger: 'manual', ...outcome };
    await this.store.of(tenant).schedules.record(stored, firing, null);
    return firing;
  }

  private async outcomeOf(tenant: string, stored: StoredSchedule, tick: number): Promise<Outcome> {
    const key = keyOf(stored, new Date(tick * 1000).toISOString().replaceAll(/[-:]|\.000/g, ''));
    const known = await this.known(tenant, key);
    if (known) return known;
    if (stored.schedule.overlap === 'skip' && UNFINISHED.has(stored.lastRunStatus)) {
      const cure = 'Let it end, cancel it, or set "overlap" to "allow".';
      const message = `The run ${stored.lastRunId} is still ${stored.lastRunStatus}. ${cure}`;
      return { outcome: 'skipped', error: { code: 'overlap', message } };
    }
    return this.start(tenant, stored, key);
  }

  /** A process may have died between a start and its record, and the firing could be judged otherwise by now. */
  private async known(tenant: string, key: string): Promise<Outcome | undefined> {
    const invocationId = await this.store.of(tenant).schedules.runOf(key, key);
    return invocationId === undefined ? undefined : { outcome: 'started', sessionId: key, invocationId };
  }

  private async start(tenant: string, { schedule }: StoredSchedule, key: string): Promise<Outcome> {
    const { name, agent: appName, userId, message, state: stateDelta } = schedule;
    const caller: Principal = { tenant, kind: 'key', keyId: ownNameOf(name) };
    const request = { appName, userId, stateDelta, newMessage: NewMessage.parse(message) };
    // The runner asks as well, but by then each refused tick would have left an empty session.
    const leave = await this.runtime.throttle.run(caller, { tenant, userId });
    leave();
    const { stream } = await this.runtime.runner.start(caller, key, request, key);
    stream.close();
    return { outcome: 'started', sessionId: key, invocationId: stream.runId };
  }

  private failureOf(tenant: string, err: unknown): Outcome | undefined {
    if (err instanceof KeelsonError)
      return PASSING.has(err.code) ? undefined : { outcome: 'failed', error: { code: err.code, message: err.message } };
    this.logger.error({ err, tenant }, 'a schedule failed unexpectedly');
    const message = "The run did not start. The server's log has the cause.";
    return { outcome: 'failed', error: { code: 'internal_error', message } };
  }
}

/** The digest keeps an end user from taking the session's id first. */
function keyOf({ id, schedule }: StoredSchedule, label: string, unique = ''): string {
  return `${ownNameOf(schedule.name)}:${label}:${hash('sha256', `${id}/${label}/${unique}`).slice(0, 16)}`;
}
