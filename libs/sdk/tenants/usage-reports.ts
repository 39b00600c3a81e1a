import { KeelsonError } from '#core';
import type { UsageQuery, UsageReport } from '#core/api/usage';
import type { Budgets } from '#runtime/limits/budgets';
import type { Store } from '#store/store';
import type { Tenants } from './tenants.ts';

export class UsageReports {
  constructor(
    private readonly store: Store,
    private readonly tenants: Tenants,
    private readonly budgets: Budgets,
  ) {}

  /** It has all calls that ended in this process, and those of the others but for the last moment. */
  async of(tenant: string, query: UsageQuery): Promise<UsageReport> {
    const { from, to, userId } = query;
    if (from && to && from > to) throw new KeelsonError('invalid_request', `from: ${from} is after "to", ${to}.`);
    const [{ budget, settings }] = await Promise.all([this.tenants.get(tenant), this.budgets.settle()]);
    const report = await this.store.of(tenant).usage.report(query);
    return { ...report, budget: userId === undefined ? budget : settings.userBudget };
  }
}
