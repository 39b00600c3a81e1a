import { KeelsonError } from '#core';
import { family, sample } from '#platform/telemetry/instruments';
import { metrics } from '#platform/telemetry/metrics';
import type { Backlog } from '#store/backlog';
import { hash, timingSafeEqual } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';

export const METRICS_TYPE = 'text/plain; version=0.0.4; charset=utf-8';

const LOOP_PROBE_MS = 50;
const BACKLOG_PATIENCE_MS = 2000;

/** Answers `/metrics`, on the API and on a worker. */
export class Scraper {
  private isProbing = false;

  constructor(
    private readonly keys: { admin: string; metrics: string | undefined },
    private readonly backlog: () => Promise<Backlog>,
  ) {}

  async scrape(bearer: string | undefined): Promise<string> {
    if (!isKey(bearer, this.keys.metrics) && !isKey(bearer, this.keys.admin))
      throw new KeelsonError('unauthorized', 'Send the metrics key or the admin key in "Authorization: Bearer …".');
    if (!this.isProbing) probeLoop();
    this.isProbing = true;
    // The process's own figures matter most just when Postgres is away.
    const backlog = await Promise.race([
      this.backlog().catch(() => undefined),
      sleep(BACKLOG_PATIENCE_MS, undefined, { ref: false }),
    ]);
    return [...Object.values(metrics).map((metric) => metric.render()), ...ofBacklog(backlog), ...ofProcess()].join('');
  }
}

function isKey(bearer: string | undefined, key: string | undefined): boolean {
  if (!bearer || !key) return false;
  return timingSafeEqual(hash('sha256', bearer, 'buffer'), hash('sha256', key, 'buffer'));
}

/** From the first scrape on, so that a process that nobody watches is not woken for it. */
function probeLoop(): void {
  let last = performance.now();
  setInterval(() => {
    const now = performance.now();
    metrics.loopDelay.of().observe(Math.max(0, now - last - LOOP_PROBE_MS) / 1000);
    last = now;
  }, LOOP_PROBE_MS).unref();
}

function ofBacklog(backlog: Backlog | undefined): string[] {
  const up = reading('keelson_database_up', 'Whether Postgres answered this scrape.', backlog ? 1 : 0);
  if (!backlog) return [up];
  const tasks = (['offered', 'held', 'running'] as const).map((state) => sample(backlog[state], { state }));
  return [
    up,
    family('keelson_queue_tasks', 'gauge', 'Open tasks in the whole deployment.', tasks),
    reading('keelson_sessions_due', 'Sessions with work that no process has taken.', backlog.dueSessions),
    reading('keelson_sessions_due_seconds', 'The longest that one of them has waited.', backlog.longestDueSeconds),
  ];
}

function ofProcess(): string[] {
  const { user, system } = process.cpuUsage();
  const { rss, heapUsed } = process.memoryUsage();
  const { active } = performance.eventLoopUtilization();
  return [
    reading('keelson_event_loop_busy_seconds_total', 'Time that the event loop was not idle.', active / 1000),
    reading('process_cpu_seconds_total', 'User and system CPU time.', (user + system) / 1e6),
    reading('process_resident_memory_bytes', 'Resident memory.', rss),
    reading('process_start_time_seconds', 'When the process began, in unix time.', performance.timeOrigin / 1000),
    reading('nodejs_heap_size_used_bytes', "JavaScript's heap in use.", heapUsed),
  ];
}

function reading(name: string, help: string, value: number): string {
  return family(name, name.endsWith('_total') ? 'counter' : 'gauge', help, [sample(value)]);
}
