import type { Usage } from '#core';
import type { AccountId, Charge, Claim, Ledger, Report } from '#store/tenants/ledger';
import { Account } from './account.ts';

/** An account that nobody has used for this long gives its allowance back. */
const IDLE_MS = 400;

export type Spender = Pick<Charge, 'tenant' | 'userId' | 'agent' | 'model'>;

/** What this process has spent and may spend, and the one statement that squares both with the ledger. */
export class Books {
  private readonly accounts = new Map<string, Account>();
  private readonly charges = new Map<string, Charge>();
  /** It may or may not have arrived, so it is sent again as it is. */
  private unconfirmed: Report | undefined;
  private serial = 0;
  private current: Promise<void> | undefined;
  private next: Promise<void> | undefined;

  constructor(private readonly ledger: Ledger) {}

  account(id: AccountId): Account {
    const key = `${id.tenant}\n${id.userId}\n${id.runId}`;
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
    return (this.next ??= this.settleAfter(this.current));
  }

  /** Gives every allowance back. */
  close(): Promise<void> {
    for (const account of this.accounts.values()) account.usedAt = -Infinity;
    return this.settle().then(() => this.settle());
  }

  private async settleAfter(earlier: Promise<void> | undefined): Promise<void> {
    await earlier?.catch(() => {});
    await new Promise(setImmediate);
    [this.current, this.next] = [this.next, undefined];
    if (this.unconfirmed) await this.send(this.unconfirmed);
    if (this.charges.size > 0 || this.accounts.size > 0) await this.send((this.unconfirmed = this.newReport()));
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

  private async send(report: Report): Promise<void> {
    const sentAt = performance.now();
    const claiming: Account[] = [];
    const returns: Claim[] = [];
    for (const [key, account] of this.accounts) {
      if (account.users > 0 || sentAt - account.usedAt < IDLE_MS || account.hasNews) claiming.push(account);
      else if (this.accounts.delete(key)) returns.push(account.id);
    }
    const balances = await this.ledger.settle(report, [...claiming.map((account) => account.claim()), ...returns]);
    this.unconfirmed = undefined;
    claiming.forEach((account, i) => account.receive(balances[i]!, sentAt + this.ledger.leaseSeconds * 1000));
  }
}
