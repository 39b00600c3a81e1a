import type { UsageTotals } from '#core/api/usage';
import { randomUUID } from 'node:crypto';
import type { Database } from '../database.ts';

/** Whose budget: a run's, a user's, or with both empty the tenant's. */
export interface AccountId {
  tenant: string;
  userId: string;
  runId: string;
}

export interface Amount {
  tokens: number;
  cost: number;
}

export type Charge = UsageTotals & Record<'tenant' | 'userId' | 'agent' | 'model', string>;

/** What a process has spent since its last report. */
export interface Report {
  serial: number;
  charges: Charge[];
  runCharges: (Amount & Omit<AccountId, 'userId'>)[];
}

/** Without `terms`, it gives the allowance back. */
export interface Claim extends AccountId {
  /** The process gets `kept` in any case, since it may be spending that already. */
  terms?: { limit: Partial<Amount>; kept: Amount; wanted: Amount };
}

export interface Balance {
  spent: Amount;
  allowed: Amount;
}

const SETTLE = { name: 'settle_accounts', text: 'SELECT * FROM settle_accounts($1, $2, $3, $4, $5, $6)' };

/** What all tenants have spent, and who may spend the rest. Nothing that handles a tenant's request may import this. */
export class Ledger {
  private readonly process = randomUUID();

  constructor(
    private readonly db: Database,
    readonly leaseSeconds: number,
  ) {}

  /** Sending a report again is safe. Returns a balance for each claim. */
  async settle(report: Report | undefined, claims: readonly Claim[]): Promise<Balance[]> {
    const { serial, charges = [], runCharges = [] } = report ?? {};
    const lists = [charges, runCharges, claims.map(flatten)].map((list) => JSON.stringify(list));
    const rows = await this.db.query<Record<`${keyof Balance}_${keyof Amount}`, number>>(SETTLE, [
      this.process,
      serial,
      ...lists,
      this.leaseSeconds,
    ]);
    return rows.map((row) => ({
      spent: { tokens: row.spent_tokens, cost: row.spent_cost },
      allowed: { tokens: row.allowed_tokens, cost: row.allowed_cost },
    }));
  }

  /** Removes what stopped processes left behind. */
  async tidy(): Promise<void> {
    await this.db.query(`
      WITH expired AS (DELETE FROM allowances WHERE expires_at < now() - interval '1 hour')
      DELETE FROM usage_reports WHERE made_at < now() - interval '7 days'`);
  }
}

function flatten({ terms, ...id }: Claim): object {
  if (!terms) return id;
  const { limit, kept, wanted } = terms;
  return {
    ...id,
    tokenLimit: limit.tokens,
    costLimit: limit.cost,
    keptTokens: kept.tokens,
    keptCost: kept.cost,
    wantedTokens: wanted.tokens,
    wantedCost: wanted.cost,
  };
}
