import { hasCode, messageOf } from '#core';
import type { Delivery } from '#core/api/webhooks';
import type { OutboxConfig } from '#platform/config/a2a-config';
import { type Egress, keelsonCause } from '#platform/egress';
import type { Logger } from '#platform/logger';
import type { OutboxStore, Owed } from '#store/outbox';
import type { SystemStore } from '#store/system-store';
import { setTimeout as sleep } from 'node:timers/promises';
import { logTrouble, Ticker } from './ticker.ts';

/** One POST, about the event `seq`. */
export interface Notice {
  seq: number;
  url: string;
  headers: Record<string, string>;
  body: string;
  egress: Egress;
  /** Whether a failing status is the receiver's last word, and not worth another try. */
  isRefusal?(status: number): boolean;
  report?(attempt: Attempt): Promise<void>;
}

type Attempt = Pick<Delivery, 'attempt' | 'outcome' | 'status' | 'durationMs' | 'problem'>;

type Answer = Pick<Attempt, 'status' | 'problem'> & { askedSeconds?: number };

/** Makes the notices that follow an entry's cursor, in order. */
export type Courier = (entry: Owed) => AsyncIterable<Notice>;

const INTERVAL_MS = 250;
const MAX_IN_FLIGHT = 256;
/** So that one tenant's slow receivers cannot take every place. */
const TENANT_SHARE = 32;
const MAX_DELAY_SECONDS = 3600;

/** Why the guard refuses a receiver's address, if it does. A name that does not resolve yet may do so later. */
export function denialOf(url: string, egress: Egress): Promise<string | undefined> {
  const { hostname, port, protocol } = new URL(url);
  return egress.resolve(hostname, Number(port || (protocol === 'https:' ? 443 : 80))).then(
    () => undefined,
    (error: unknown) => (hasCode(error, 'egress_denied') ? `url: ${error.message}` : undefined),
  );
}

/** Tells receivers of their runs' changes: in order, at least once, and from any process. */
export class Outbox {
  private readonly couriers = new Map<string, Courier>();
  private readonly inFlight = new Map<Owed, Promise<void>>();
  private readonly stopping = new AbortController();
  private readonly ticker: Ticker;
  private readonly leaseSeconds: number;

  constructor(
    private readonly store: OutboxStore,
    system: SystemStore,
    private readonly config: OutboxConfig,
    graceSeconds: number,
    private readonly logger: Logger,
  ) {
    this.leaseSeconds = config.timeout_seconds + graceSeconds;
    const read = async (): Promise<void> => {
      if ((await system.due()).hasDeliveries) await this.claim();
    };
    this.ticker = new Ticker('reading the outbox', read, logger);
  }

  /** A process delivers only the kinds that it has a courier for. */
  serve(kind: string, courier: Courier): void {
    this.couriers.set(kind, courier);
  }

  start(): void {
    this.ticker.start(INTERVAL_MS);
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await this.ticker.stop();
    await Promise.all(this.inFlight.values());
  }

  private async claim(): Promise<void> {
    const kinds = [...this.couriers.keys()];
    while (!this.stopping.signal.aborted && this.inFlight.size < MAX_IN_FLIGHT) {
      const byTenant = Map.groupBy(this.inFlight.keys(), ({ tenant }) => tenant);
      const except = [...byTenant].filter(([, held]) => held.length >= TENANT_SHARE).map(([tenant]) => tenant);
      const entries = await this.store.claim({ kinds, except, limit: TENANT_SHARE }, this.leaseSeconds);
      if (entries.length === 0 && except.length === 0) return;
      // A tenant that has its share may be owed more, and would otherwise get one share a round.
      if (entries.length === 0) await Promise.race([...this.inFlight.values(), sleep(INTERVAL_MS)]);
      for (const entry of entries) {
        // If this fails, the lease runs out and the entry is due again.
        const delivery = this.deliver(entry).catch((err: unknown) => logTrouble(this.logger, err, 'a delivery failed'));
        this.inFlight.set(
          entry,
          delivery.finally(() => this.inFlight.delete(entry)),
        );
      }
    }
  }

  private async deliver(entry: Owed): Promise<void> {
    const { store, config } = this;
    const { tenant, runId, kind } = entry;
    let { attempts } = entry;
    for await (const notice of this.couriers.get(kind)!(entry)) {
      const startedAt = performance.now();
      const { status, problem, askedSeconds = 0 } = await this.post(notice);
      if (problem && this.stopping.signal.aborted) return store.postpone(entry, 0);
      const isRefused = status !== undefined && notice.isRefusal?.(status);
      const failure = isRefused || attempts + 1 >= config.max_attempts ? 'dropped' : 'retrying';
      const outcome = problem ? failure : 'delivered';
      const durationMs = Math.round(performance.now() - startedAt);
      await notice.report?.({ attempt: attempts + 1, outcome, status, durationMs, problem });
      if (outcome === 'retrying') {
        const seconds = Math.min(config.retry_seconds * 2 ** attempts, MAX_DELAY_SECONDS);
        return store.postpone(entry, Math.max(seconds * (0.75 + Math.random() / 2), askedSeconds));
      }
      if (problem && !isRefused) this.logger.warn({ tenant, runId, kind, problem }, 'dropped a notification');
      if (!(await store.advance(entry, notice.seq, this.leaseSeconds))) return;
      attempts = 0;
    }
    await store.release(entry);
  }

  /** Says what went wrong, if anything. A redirect is not followed, since it would take the credentials along. */
  private async post({ url, headers, body, egress }: Notice): Promise<Answer> {
    const timeout = AbortSignal.timeout(Math.ceil(this.config.timeout_seconds * 1000));
    const signal = AbortSignal.any([this.stopping.signal, timeout]);
    try {
      const response = await egress.fetch(url, { method: 'POST', headers, body, signal, redirect: 'manual' });
      await response.body?.cancel();
      const { ok, status } = response;
      if (ok) return { status };
      return { status, problem: `The receiver answered ${status}.`, askedSeconds: waitAskedIn(response.headers) };
    } catch (error) {
      if (timeout.aborted) return { problem: 'The receiver did not answer in time.' };
      // `fetch` itself says only that it failed.
      return { problem: messageOf(keelsonCause(error) ?? (error as Error).cause ?? error) || 'The request failed.' };
    }
  }
}

/** `Retry-After` is seconds or a date. */
function waitAskedIn(headers: Headers): number {
  const text = headers.get('retry-after') ?? '';
  const seconds = /^\d+$/.test(text) ? Number(text) : (Date.parse(text) - Date.now()) / 1000;
  return seconds > 0 ? Math.min(seconds, MAX_DELAY_SECONDS) : 0;
}
