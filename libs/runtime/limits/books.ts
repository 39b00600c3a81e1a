import type { Usage } from '#core';
import type { AccountId, Charge, Claim, Ledger, Report } from '#store/tenants/ledger';
import { Account } from './account.ts';

/** An account that nobody has used for this long gives its allowance back. */
const IDLE_MS = 400;

export type Spender = Pick<Charge, 'tenant' | 'userId' | 'agent' | 'model'>;

/** What one statement is to do, for all who asked before it began. */
interface Batch {
  asking: Set<Account>;
  isAllWanted: boolean;
  done: Promise<void>;
}

/** What this process has spent and may spend, and the one statement that squares both with the ledger. */
export class Books {
  private readonly accounts = new Map<string, Account>();
  private readonly charges = new Map<string, Charge>();
  /** It may or may not have arrived, so it is sent again as it is. */
  private unconfirmed: Report | undefined;
  private serial = 0;
  private pending: Batch | undefined;
  /** The end of the newest batch, whether or not it fails. */
  private idle: Promise<unknown> = Promise.resolve();

  constructor(private readonly ledger: Ledger) {}

  account(id: AccountId): Account {
    const key = keyOf(id);
    let account = this.accounts.get(key);
    if (!account) this.accounts.set(key, (account = new Account(id)));
    account.usedAt = performance.now();
    return account;
  }

  charge(spender: Spender, usage: Usage): void {
    for (const userId of ['', spender.userId]) {
      const key = `${spender.tenant}\n${userId}\n${spender.agent}\n${spender.model}`;
      let sum = this.charges.get(key);
      if (!sum) {
        sum = {
          ...spender,
          userId,
          calls: 0,
          inputTokens: 0,
          outputTokens: 0,
          cacheReadTokens: 0,
          cost: 0,
          unpricedCalls: 0,
        };
        this.charges.set(key, sum);
      }
      sum.calls++;
      sum.inputTokens += usage.inputTokens;
      sum.outputTokens += usage.outputTokens;
      sum.cacheReadTokens += usage.cacheReadTokens ?? 0;
      if (usage.cost === null) sum.unpricedCalls++;
      else sum.cost += usage.cost;
    }
  }

  /** Resolves when all that is known now has been squared. Callers share a statement. */
  settle(): Promise<void> {
    const batch = this.nextBatch();
    batch.isAllWanted = true;
    return batch.done;
  }

  /** Renews these accounts alone, so that a new user or run does not pay for all the others. */
  ask(accounts: readonly Account[]): Promise<void> {
    const { asking, done } = this.nextBatch();
    for (const account of accounts) asking.add(account);
    return done;
  }

  /** Gives every allowance back. */
  close(): Promise<void> {
    for (const account of this.accounts.values()) account.usedAt = -Infinity;
    return this.settle().then(() => this.settle());
  }

  /** It begins after the one before, and after all who ask in the same turn of the event loop. */
  private nextBatch(): Batch {
    if (this.pending) return this.pending;
    const done = this.idle.then(async () => {
      await new Promise(setImmediate);
      this.pending = undefined;
      await this.carryOut(batch);
    });
    const batch: Batch = { asking: new Set(), isAllWanted: false, done };
    this.idle = done.catch(() => {});
    return (this.pending = batch);
  }

  private async carryOut({ asking, isAllWanted }: Batch): Promise<void> {
    if (this.unconfirmed) await this.send(this.unconfirmed, asking);
    if (!isAllWanted)
      return this.renew([...asking].filter((account) => this.accounts.get(keyOf(account.id)) === account));
    if (this.charges.size > 0 || this.accounts.size > 0) await this.send((this.unconfirmed = this.newReport()), asking);
  }

  private newReport(): Report {
    const runCharges: Report['runCharges'] = [];
    for (const account of this.accounts.values()) {
      const amount = account.report();
      if (account.id.runId && (amount.tokens > 0 || amount.cost > 0)) runCharges.push({ ...account.id, ...amount });
    }
    const charges = [...this.charges.values()];
    this.charges.clear();
    return { serial: ++this.serial, charges, runCharges };
  }

  private async send(report: Report, asking: ReadonlySet<Account>): Promise<void> {
    const now = performance.now();
    const claiming: Account[] = [];
    const returns: Claim[] = [];
    for (const [key, account] of this.accounts) {
      // Most runs make no further call, and their accounts are many.
      const isInUse = account.users > 0 || now - account.usedAt < (account.id.runId ? 0 : IDLE_MS);
      if (isInUse || account.hasNews || asking.has(account)) claiming.push(account);
      else if (this.accounts.delete(key)) returns.push(account.id);
    }
    await this.renew(claiming, report, returns);
    this.unconfirmed = undefined;
  }

  private async renew(accounts: readonly Account[], report?: Report, returns: readonly Claim[] = []): Promise<void> {
    const goodUntil = performance.now() + this.ledger.leaseSeconds * 1000;
    const balances = await this.ledger.settle(report, [...accounts.map((account) => account.claim()), ...returns]);
    accounts.forEach((account, i) => account.receive(balances[i]!, goodUntil));
  }
}

function keyOf({ tenant, userId, runId }: AccountId): string {
  return `${tenant}\n${userId}\n${runId}`;
}
