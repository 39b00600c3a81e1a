import { KeelsonError } from '#core';
import type { AccountId, Amount, Balance, Claim } from '#store/tenants/ledger';

const MEASURES = ['tokens', 'cost'] as const;
type Measure = (typeof MEASURES)[number];

/** Asked for beyond all that is under way, so that the next call need not wait for Postgres. */
const SPARE: Amount = { tokens: 8192, cost: 0.1 };
/** Sums of binary fractions miss by less than this. */
const NOISE = 1e-11;

export function nothing(): Amount {
  return { tokens: 0, cost: 0 };
}

export function add(sum: Amount, { tokens, cost }: Amount, sign: 1 | -1 = 1): void {
  sum.tokens += sign * tokens;
  sum.cost += sign * cost;
}

/**
 * One budget, as one process sees it. The process begins calls only within an allowance, and all allowances together
 * never pass what is left, so each process can go over by its last call at most.
 */
export class Account {
  limit: Partial<Amount> = {};
  /** The estimates of the calls that are under way, and of those that wait. */
  readonly underWay = nothing();
  readonly waiting = nothing();
  /** Spent here, and not yet part of `spent`. */
  readonly unreported = nothing();
  /** The part of `unreported` that is in the report being sent. */
  private reported = nothing();
  /** Calls and runs that need the account now. */
  users = 0;
  usedAt = 0;
  /** The ledger had less to give than was wanted, so asking again at once would not help. */
  isShort = false;
  private spent = nothing();
  private allowed = nothing();
  private wanted = nothing();
  private goodUntil = 0;

  constructor(readonly id: AccountId) {}

  /** False before the first balance, and once an allowance has run out that could not be renewed. */
  get isCurrent(): boolean {
    return performance.now() < this.goodUntil;
  }

  /** Something was spent after the last report was made. */
  get hasNews(): boolean {
    return MEASURES.some((measure) => this.unreported[measure] > this.reported[measure] + NOISE);
  }

  get hasRoom(): boolean {
    const { underWay, unreported } = this;
    return this.isCurrent && MEASURES.every((of) => underWay[of] + unreported[of] + NOISE < this.usable(of));
  }

  /** What is left is held by calls under way, here or elsewhere. */
  get mustWait(): boolean {
    return this.isShort && this.isCurrent && !this.hasRoom;
  }

  /** If both are spent, it tells of the dollars, which are renewed later. */
  assertNotSpent(): void {
    const measure = MEASURES.findLast(
      (of) => this.spent[of] + this.unreported[of] + NOISE >= (this.limit[of] ?? Infinity),
    );
    if (measure) throw exceeded(this.id, measure, this.limit[measure]!);
  }

  /** All that is unreported goes into a report. */
  report(): Amount {
    this.reported = { ...this.unreported };
    return this.reported;
  }

  claim(): Claim {
    const { allowed, wanted, reported, underWay, waiting, unreported } = this;
    const kept = nothing();
    for (const measure of MEASURES) {
      wanted[measure] = 2 * (underWay[measure] + waiting[measure] + unreported[measure]) + SPARE[measure];
      const left = this.isCurrent ? Math.max(0, allowed[measure] - reported[measure]) : 0;
      kept[measure] = Math.min(left, wanted[measure]);
      // Until the answer, the process spends only what it is sure to keep.
      allowed[measure] = Math.min(allowed[measure], kept[measure] + reported[measure]);
    }
    return { ...this.id, terms: { limit: this.limit, kept, wanted } };
  }

  receive({ spent, allowed }: Balance, goodUntil: number): void {
    add(this.unreported, this.reported, -1);
    Object.assign(this, { spent, allowed, goodUntil, reported: nothing() });
    this.isShort = MEASURES.some((measure) => this.usable(measure) < this.wanted[measure]);
  }

  /** The limit may have been lowered since the allowance was given. */
  private usable(measure: Measure): number {
    const limit = this.limit[measure];
    return limit === undefined ? Infinity : Math.min(this.allowed[measure], limit - this.spent[measure]);
  }
}

function exceeded({ userId, runId }: AccountId, measure: Measure, limit: number): KeelsonError {
  const amount = measure === 'tokens' ? `${limit} tokens` : `$${limit}`;
  if (runId) {
    const message = `The run has used its budget of ${amount}. It is set by "runBudget" in the tenant's settings.`;
    return new KeelsonError('budget_exceeded', message, { details: { scope: 'run' } });
  }
  const now = new Date();
  const [year, month] = [now.getUTCFullYear(), now.getUTCMonth()];
  const renewal = measure === 'tokens' ? Date.UTC(year, month, now.getUTCDate() + 1) : Date.UTC(year, month + 1);
  const scope = userId ? 'user' : 'tenant';
  // An end user may read this, and is not told what the whole tenant spends.
  const size = userId ? ` of ${amount}` : measure === 'tokens' ? ' of tokens' : ' of dollars';
  return new KeelsonError(
    'budget_exceeded',
    `The ${scope} has used its budget${size} for this ${measure === 'tokens' ? 'day' : 'month'}. It is renewed at ${new Date(renewal).toISOString()}.`,
    { details: { scope, retryAfterSeconds: Math.ceil((renewal - now.getTime()) / 1000) } },
  );
}
