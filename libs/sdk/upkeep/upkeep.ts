import { notFound } from '#core';
import type { ErasureStatus } from '#core/api/upkeep';
import { RENEWALS_PER_LEASE } from '#runtime/leases';
import { logTrouble, Ticker } from '#runtime/ticker';
import { Batches } from '#store/upkeep/batches';
import { Chores, type Erasure, type Subject } from '#store/upkeep/chores';
import { buryIdleSessions } from '#store/upkeep/retention';
import { connections } from '#tools/mcp/connections';
import { setTimeout as sleep } from 'node:timers/promises';
import { clearRemains } from './clearing.ts';
import { erase } from './erasure.ts';
import type { UpkeepParts } from './parts.ts';

/** Each takes one connection from the pool that requests use. One that only waits for its second pass does not count. */
const BUSY_ERASURES = 3;
const POLL_MS = 100;
/** A tenant's record is cached for a second, and what is compiled from it for another. */
const CACHES_MS = 2000;

/** Erasure and retention. What is owed is in Postgres, and is done by whichever process gets there first. */
export class Upkeep {
  private readonly chores: Chores;
  private readonly tickers: Ticker[];
  private readonly closing = new AbortController();
  private readonly erasures = new Set<Promise<void>>();
  private readonly renewalMs: number;
  private busy = 0;

  constructor(private readonly parts: UpkeepParts) {
    const { config, db, bus, logger } = parts;
    const leaseSeconds = config.runtime.lease_seconds;
    this.renewalMs = (leaseSeconds * 1000) / RENEWALS_PER_LEASE;
    this.chores = new Chores(db, leaseSeconds);
    this.tickers = [
      new Ticker('claiming an erasure', () => this.claim(), logger),
      new Ticker('applying retention', () => this.tidy(), logger),
    ];
    for (const ticker of this.tickers) ticker.start(leaseSeconds * 1000);
    bus.on('erased', ({ tenant, userId }) => {
      connections.drop(tenant, userId);
      if (!userId) void import('#tools/openapi/catalog').then(({ forgetCatalogs }) => forgetCatalogs(tenant));
    });
  }

  async erase(subject: Subject, waitSeconds: number): Promise<ErasureStatus> {
    const { chores } = this;
    if (!(await chores.recordErasure(subject))) throw notFound('tenant', subject.tenant);
    this.claimSoon();
    const deadline = performance.now() + waitSeconds * 1000;
    while (await chores.isBeingErased(subject)) {
      if (performance.now() >= deadline || this.parts.runtime.isDraining) return { status: 'erasing' };
      await sleep(POLL_MS);
    }
    return { status: 'erased' };
  }

  async close(): Promise<void> {
    this.closing.abort();
    await Promise.all(this.tickers.map((ticker) => ticker.stop()));
    await Promise.all(this.erasures);
  }

  private claimSoon(): void {
    this.claim().catch((err: unknown) => logTrouble(this.parts.logger, err, 'claiming an erasure failed'));
  }

  private async claim(): Promise<void> {
    if (this.busy >= BUSY_ERASURES || this.closing.signal.aborted) return;
    this.busy++;
    const erasure = await this.chores.claimErasure().finally(() => this.busy--);
    if (!erasure) return;
    const work = this.carryOut(erasure).finally(() => this.erasures.delete(work));
    this.erasures.add(work);
    this.claimSoon();
  }

  /**
   * The first pass stops all work, but a process may not know until it renews its leases, and may still trust what it has
   * cached. The second pass comes after both, and removes what was written meanwhile.
   */
  private async carryOut(erasure: Erasure): Promise<void> {
    const { chores, parts } = this;
    const { signal } = this.closing;
    const { tenant, userId } = erasure;
    const batches = new Batches(parts.db, tenant, signal, (tx) => chores.renew(erasure, tx));
    const pass = async (): Promise<void> => {
      this.busy++;
      await erase(parts, batches, userId).finally(() => this.busy--);
      this.claimSoon();
    };
    // A lost lease is noticed by the next batch.
    const heartbeat = new Ticker('renewing an erasure', () => chores.renew(erasure).catch(() => {}), parts.logger);
    heartbeat.start(this.renewalMs);
    try {
      await pass();
      await sleep(this.renewalMs + CACHES_MS, undefined, { signal });
      await pass();
      await chores.finish(erasure);
      parts.logger.info({ tenant }, userId ? 'erased a user' : 'erased a tenant');
    } catch (err) {
      if (!signal.aborted) parts.logger.warn({ tenant, err }, 'an erasure was interrupted, and will be tried again');
    } finally {
      await heartbeat.stop();
    }
  }

  /** Tenants take turns, a batch each, so that a long backlog of one does not hold up the others. */
  private async tidy(): Promise<void> {
    const { parts } = this;
    const { signal } = this.closing;
    const resting = new Set<string>();
    for (;;) {
      const due = (await this.chores.untidyTenants()).filter((tenant) => !resting.has(tenant));
      if (due.length === 0) return;
      for (const tenant of due) {
        const batches = new Batches(parts.db, tenant, signal);
        try {
          const count = await buryIdleSessions(batches);
          if (count === undefined) resting.add(tenant);
          else if (count > 0) parts.logger.info({ tenant, count }, 'deleted idle sessions');
          await clearRemains(parts, batches);
          await parts.store.of(tenant).artifacts.blobs.collect();
        } catch (err) {
          if (signal.aborted) return;
          resting.add(tenant);
          logTrouble(parts.logger, err, 'applying retention failed');
        }
      }
    }
  }
}
