import { afterAll, expect, test } from '@jest/globals';
import { KeelsonError } from '#core';
import { createLogger } from '#platform/logger';
import { Database } from '#store/database';
import { Ledger } from '#store/tenants/ledger';
import { createDatabase } from '../../../test/support/services.ts';
import { Budgets } from './budgets.ts';

const db = new Database(await createDatabase(), 4);
afterAll(() => db.close());

const used = (tokens, cost = null) => ({ inputTokens: tokens, outputTokens: 0, cost });
const records = new Map();

async function tenantWith(budget = {}, userBudget = {}) {
  const id = crypto.randomUUID();
  await db.query('INSERT INTO tenants (id, grants) VALUES ($1, $2)', [id, '{}']);
  records.set(id, { id, budget, settings: { userBudget, runBudget: {} } });
  return id;
}

/** It reports only when it is told to, unless it is started. */
function newProcess(ledger = new Ledger(db, 60)) {
  const budgets = new Budgets(ledger, { get: async (id) => records.get(id) }, createLogger('silent'));
  const call = (tenant, userId = 'ann', model = 'm') => {
    const request = { session: { userId, appName: 'desk' }, runId: 'run', signal: new AbortController().signal };
    return budgets.admit(tenant, { request, model, lacksPrice: false, estimate: () => used(100) });
  };
  return Object.assign(budgets, { call });
}

async function totalOf(tenant) {
  const sql =
    "SELECT sum(calls)::float8 AS calls, sum(cost)::float8 AS cost FROM usage WHERE tenant = $1 AND user_id = ''";
  return (await db.query(sql, [tenant]))[0];
}

test.concurrent("two processes do not wait for ever, one with a tenant's last tokens and one with a user's", async () => {
  const tenant = await tenantWith({ tokensPerDay: 1000 }, { tokensPerDay: 500 });
  const [one, two] = [newProcess(), newProcess()];
  const endFirst = await one.call(tenant, 'ann');
  const lacksTenants = two.call(tenant, 'bob');
  await two.settle();
  const lacksUsers = one.call(tenant, 'bob');
  await one.settle();
  endFirst(used(10));
  for (const each of [one, two]) each.start();
  await Promise.all([lacksTenants, lacksUsers].map(async (waiting) => (await waiting)(used(10))));
  await Promise.all([one.close(), two.close()]);
  expect((await totalOf(tenant)).calls).toBe(3);
}, 15_000);

test.concurrent.each(['before', 'after'])('a report that is lost %s its commit counts once', async (when) => {
  const tenant = await tenantWith({ tokensPerDay: 30 });
  const ledger = new Ledger(db, 60);
  const budgets = newProcess(ledger);
  (await budgets.call(tenant))(used(10));
  const settle = ledger.settle.bind(ledger);
  ledger.settle = async (...sent) => {
    if (when === 'after') await settle(...sent);
    throw new KeelsonError('unavailable', 'away');
  };
  await expect(budgets.settle()).rejects.toThrow('away');
  (await budgets.call(tenant))(used(10));
  await expect(budgets.settle()).rejects.toThrow('away');
  ledger.settle = settle;
  await budgets.settle();
  (await budgets.call(tenant))(used(10));
  await expect(budgets.call(tenant)).rejects.toMatchObject({ code: 'budget_exceeded' });
  await budgets.close();
  expect((await totalOf(tenant)).calls).toBe(3);
});

test.concurrent("no charge keeps another tenant's out of the ledger", async () => {
  const [dear, odd, plain] = [await tenantWith(), await tenantWith(), await tenantWith()];
  const budgets = newProcess();
  // A tenant's own server may report a million dollars for each call.
  (await budgets.call(dear))(used(1, 1e13));
  (await budgets.call(odd, 'ann', 'nul\0 and \ud800'))(used(1));
  (await budgets.call(odd, 'ann', Array.from({ length: 400 }, () => crypto.randomUUID()).join()))(used(1));
  (await budgets.call(odd))(used(0.5));
  (await budgets.call(plain))(used(1, 0.25));
  await budgets.settle();
  expect(await Promise.all([dear, odd, plain].map(totalOf))).toEqual([
    { calls: 1, cost: 1e13 },
    { calls: 3, cost: 0 },
    { calls: 1, cost: 0.25 },
  ]);
});

test.concurrent('when both budgets are spent, the refusal names the later renewal', async () => {
  const tenant = await tenantWith({ tokensPerDay: 1, costPerMonth: 1 });
  const budgets = newProcess();
  (await budgets.call(tenant))(used(1, 1));
  await expect(budgets.call(tenant)).rejects.toThrow('for this month');
});
