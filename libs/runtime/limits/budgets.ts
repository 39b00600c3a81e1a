import { type Budget, Id, KeelsonError, type PlannedCall, type Settle, type Usage } from '#core';
import type { TenantRecord } from '#core/api/tenants';
import type { Logger } from '#platform/logger';
import type { Amount, Ledger } from '#store/tenants/ledger';
import { persist } from '../persistence.ts';
import { logTrouble, Ticker } from '../ticker.ts';
import { type Account, add, nothing } from './account.ts';
import { Books } from './books.ts';
import { assertActive, type TenantSource } from './suspension.ts';

const SETTLE_MS = 250;
const TIDY_MS = 3_600_000;

/** Counts every model call, and keeps tenants, users and runs within their budgets. */
export class Budgets {
  private readonly books: Books;
  private readonly settler: Ticker;
  private readonly tidier: Ticker;
  /** Calls that wait for room, oldest first. Each is woken when a call ends or a balance arrives. */
  private readonly sleepers = new Map<string, Set<() => void>>();

  constructor(
    ledger: Ledger,
    private readonly tenants: TenantSource,
    private readonly logger: Logger,
  ) {
    this.books = new Books(ledger);
    this.settler = new Ticker('reporting usage', () => this.settle(), logger);
    this.tidier = new Ticker('tidying the ledger', () => ledger.tidy(), logger);
  }

  start(): void {
    this.settler.start(SETTLE_MS);
    this.tidier.start(TIDY_MS);
  }

  async close(): Promise<void> {
    await Promise.all([this.settler.stop(), this.tidier.stop()]);
    await this.books.close().catch((err: unknown) => logTrouble(this.logger, err, 'reporting usage failed'));
  }

  /** Resolves when all that this process has counted is in the ledger. */
  async settle(): Promise<void> {
    try {
      await this.books.settle();
    } finally {
      for (const tenant of this.sleepers.keys()) this.wake(tenant);
    }
  }

  /** Before a run begins: it could not make its first call. */
  async assertNotSpent(tenant: TenantRecord, userId: string): Promise<void> {
    const accounts = this.accountsOf(tenant, userId);
    const unknown = accounts.filter((account) => !account.isCurrent);
    if (unknown.length > 0) await this.books.ask(unknown);
    for (const account of accounts) account.assertNotSpent();
  }

  /** It waits out an outage: an error would stop the run's other branches in the middle of their calls. */
  admit(tenantId: string, call: PlannedCall): Promise<Settle> {
    return persist(
      () => this.waitForRoom(tenantId, call),
      () => !call.request.signal.aborted,
    );
  }

  private async waitForRoom(tenantId: string, call: PlannedCall): Promise<Settle> {
    const { session, runId, signal } = call.request;
    const spender = {
      tenant: tenantId,
      userId: session.userId,
      agent: session.appName,
      model: storableName(call.model),
    };
    let estimate: Amount | undefined;
    for (;;) {
      signal.throwIfAborted();
      const tenant = await this.tenants.get(tenantId);
      assertActive(tenant);
      const accounts = this.accountsOf(tenant, session.userId, runId);
      if (accounts.length === 0) return (usage) => usage && this.books.charge(spender, storable(usage));
      if (call.lacksPrice && accounts.some(({ limit }) => limit.cost !== undefined)) throw lacksPrice(call.model);
      for (const account of accounts) if (account.isCurrent) account.assertNotSpent();
      estimate ??= amountOf(storable(call.estimate()));
      const full = accounts.filter((account) => !account.hasRoom);
      if (full.length === 0) return this.begin(accounts, estimate, (usage) => this.books.charge(spender, usage));
      const release = hold(accounts, 'waiting', estimate);
      const isWorthAsking = full.every((account) => !account.isShort) || full.some((account) => !account.isCurrent);
      await (isWorthAsking ? this.books.ask(full) : this.sleep(tenantId)).finally(release);
    }
  }

  private begin(accounts: readonly Account[], estimate: Amount, charge: (usage: Usage) => void): Settle {
    const release = hold(accounts, 'underWay', estimate);
    return (reported) => {
      release();
      if (reported) {
        const usage = storable(reported);
        charge(usage);
        for (const account of accounts) add(account.unreported, amountOf(usage));
      }
      this.wake(accounts[0]!.id.tenant);
    };
  }

  /**
   * Narrowest first, and none after one that has to wait. A call that held a share of the tenant's budget while it waited
   * for its user's could wait for ever, on a process where another call does the opposite.
   */
  private accountsOf({ id: tenant, budget, settings }: TenantRecord, userId: string, runId?: string): Account[] {
    const accounts: Account[] = [];
    const open = (limit: Partial<Amount>, user: string, run: string): void => {
      if ((limit.tokens === undefined && limit.cost === undefined) || accounts.at(-1)?.mustWait) return;
      accounts.push(Object.assign(this.books.account({ tenant, userId: user, runId: run }), { limit }));
    };
    if (runId) open(settings.runBudget, '', runId);
    open(limitOf(settings.userBudget), userId, '');
    open(limitOf(budget), '', '');
    return accounts;
  }

  private sleep(tenant: string): Promise<void> {
    return new Promise((resolve) => this.sleepers.set(tenant, (this.sleepers.get(tenant) ?? new Set()).add(resolve)));
  }

  private wake(tenant: string): void {
    for (const resolve of this.sleepers.get(tenant) ?? []) resolve();
    this.sleepers.delete(tenant);
  }
}

function hold(accounts: readonly Account[], as: 'waiting' | 'underWay', estimate: Amount): () => void {
  for (const account of accounts) {
    account.users++;
    add(account[as], estimate);
  }
  return () => {
    for (const account of accounts) {
      account.usedAt = performance.now();
      if (--account.users === 0) Object.assign(account[as], nothing());
      else add(account[as], estimate, -1);
    }
  };
}

function limitOf({ tokensPerDay, costPerMonth }: Budget): Partial<Amount> {
  return { tokens: tokensPerDay, cost: costPerMonth };
}

function amountOf({ inputTokens, outputTokens, cost }: Usage): Amount {
  return { tokens: inputTokens + outputTokens, cost: cost ?? 0 };
}

/**
 * A report has every tenant's charges and is sent until it is taken, so it must hold nothing that Postgres would refuse.
 * An extension's code can name any model, and its own models can report any figures.
 */
function storable({ inputTokens, outputTokens, cacheReadTokens = 0, cost }: Usage): Usage {
  return {
    inputTokens: storableCount(inputTokens),
    outputTokens: storableCount(outputTokens),
    cacheReadTokens: storableCount(cacheReadTokens),
    cost: Number.isFinite(cost) ? Math.max(0, cost!) : null,
  };
}

function storableCount(tokens: number): number {
  return tokens > 0 ? Math.min(Math.ceil(tokens), 2 ** 31) : 0;
}

function storableName(model: string): string {
  return Id.safeParse(model).success ? model : '_other';
}

function lacksPrice(model: string): KeelsonError {
  return new KeelsonError(
    'price_unknown',
    `has no price, so a budget of dollars cannot hold. The operator must add [prices."${model}"] to config.toml, with zeros if it is free`,
  );
}
