import { isApiError } from '#client/errors';
import type { Grants } from '#core';
import { KeelsonError } from '#core/errors';
import { type ClientFlags, connectAsAdmin } from '../connect.ts';
import { type ListFlags, showDone, showKey, showList, showRecord } from './records.ts';

export interface TenantFlags extends ClientFlags, Partial<Grants> {
  /** `false` removes the budget. */
  tokensPerDay?: number | false;
  costPerMonth?: number | false;
}

export async function list(flags: ListFlags): Promise<void> {
  const { tenants } = await connectAsAdmin(flags);
  await showList(flags, (page) => tenants.list(page), {
    ID: ({ id }) => id,
    STATUS: ({ suspended }) => (suspended ? 'suspended' : 'active'),
    PROVIDERS: ({ grants }) => grants.providers.join(','),
    TOOLS: ({ grants }) => grants.tools.join(','),
    AGENTS: ({ grants }) => grants.agents.join(','),
    'TOKENS/DAY': ({ budget }) => budget.tokensPerDay,
    '$/MONTH': ({ budget }) => budget.costPerMonth,
  });
}

export async function get(id: string, flags: ClientFlags): Promise<void> {
  showRecord(flags, await (await connectAsAdmin(flags)).tenants.get(id));
}

export async function create(id: string, flags: TenantFlags): Promise<void> {
  const { tenants } = await connectAsAdmin(flags);
  const created = await tenants
    .create({ id, grants: grantsOf(flags), budget: budgetOf(flags, undefined) })
    .catch((error: unknown) => {
      if (!isApiError(error, 'tenant_exists')) throw error;
      throw new KeelsonError(error.code, `${error.message} For a new key: keelson keys create --tenant ${id}`);
    });
  showKey(flags, created, `Made the tenant ${id}.`);
}

export async function update(id: string, flags: TenantFlags): Promise<void> {
  const changes = { grants: grantsOf(flags), budget: budgetOf(flags, null) };
  if (Object.values({ ...changes.grants, ...changes.budget }).every((value) => value === undefined))
    throw new KeelsonError('usage', 'Say what to change. "keelson tenants update --help" lists the options.');
  showRecord(flags, await (await connectAsAdmin(flags)).tenants.update(id, changes));
}

export function suspend(id: string, flags: ClientFlags): Promise<void> {
  return setSuspended(id, true, flags);
}

export function resume(id: string, flags: ClientFlags): Promise<void> {
  return setSuspended(id, false, flags);
}

async function setSuspended(id: string, suspended: boolean, flags: ClientFlags): Promise<void> {
  const tenant = await (await connectAsAdmin(flags)).tenants.update(id, { suspended });
  showDone(flags, tenant, `The tenant ${id} is ${suspended ? 'suspended' : 'active'}.`);
}

function grantsOf({ providers, tools, agents, egress }: TenantFlags): Partial<Grants> {
  return { providers, tools, agents, egress };
}

function budgetOf<None>(
  flags: TenantFlags,
  none: None,
): Record<'tokensPerDay' | 'costPerMonth', number | undefined | None> {
  const { tokensPerDay, costPerMonth } = flags;
  return {
    tokensPerDay: tokensPerDay === false ? none : tokensPerDay,
    costPerMonth: costPerMonth === false ? none : costPerMonth,
  };
}
