// What sharing a server costs a tenant: a loud neighbour, and the checks of each request.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '../test/support/client.ts';
import { median, percentile, type Row, shown, spread, sum, times } from './figures.ts';
import { AGENT, CLIENTS, clientsOf, endpointOf, inLanes, openSession, scriptOf, send } from './load.ts';
import { CHAT } from './model/script.ts';
import { options } from './options.ts';
import { PROFILABLE, sharesOf, toggleProfiler } from './profile.ts';
import { AMPLE_TOKENS, openRig } from './rig.ts';

const LIMIT = 20;
const LOUD_RATE = 200;
const CALM_RATE = 50;
/** A p99 needs many more turns than a mean. */
const SPELL_SECONDS = 3 * options.seconds;

/** On the clock, whether or not the last has been answered. */
function atRate<T>(perSecond: number, work: (index: number) => Promise<T>): Promise<T[]> {
  const count = Math.ceil(perSecond * SPELL_SECONDS);
  return Promise.all(times(count, (index) => sleep((index * 1000) / perSecond).then(() => work(index))));
}

/** One tenant has 50 turns a second. In every other spell, one that may make 20 requests a second asks for 200 turns. */
export async function* neighbour(): AsyncGenerator<Row> {
  await using rig = await openRig();
  const calm = endpointOf(rig.api, await rig.api.agent(AGENT));
  const loud = await rig.tenant(rig.server, { limits: { requestsPerSecond: LIMIT } });
  const appName = await loud.agent(AGENT);
  const shout = async () => {
    const session = crypto.randomUUID();
    const { question, answer } = scriptOf(session)(CHAT);
    const request = { appName, userId: 'user', newMessage: question };
    const { statusCode, headers, body } = await send(loud, [`/api/v1/sessions/${session}/run`, request]);
    const { output } = (await body.json()) as { output?: string };
    if (statusCode === 429) assert.ok(headers['retry-after']);
    else assert.equal(output, answer);
    return statusCode === 429 ? 0 : 1;
  };

  await clientsOf(() => calm, CHAT)(options.warmUp);
  await atRate(LOUD_RATE, shout);
  const lanes = [0, LOUD_RATE].map((rate) => ({
    rate,
    p50: [] as number[],
    p99: [] as number[],
    served: [] as number[],
  }));
  for (let round = 0; round < options.rounds; round++) {
    for (const { rate, p50, p99, served } of lanes) {
      const sessions = await inLanes(CALM_RATE * SPELL_SECONDS, () => openSession(calm));
      const { result, wallMs } = await rig.measure(() =>
        Promise.all([atRate(CALM_RATE, (index) => sessions[index](CHAT)), atRate(rate, shout)]),
      );
      const firstTokenMs = result[0].map((turn) => turn.firstTokenMs);
      p50.push(percentile(firstTokenMs, 0.5));
      p99.push(percentile(firstTokenMs, 0.99));
      served.push((sum(result[1]) * 1000) / wallMs);
    }
  }
  for (const { rate, p50, p99, served } of lanes) {
    yield {
      'neighbour sends/s': rate,
      'is served/s': spread(served),
      'first token p50 ms': spread(p50),
      'first token p99 ms': spread(p99),
      'p99 against quiet (goal: 2)': shown(median(p99) / median(lanes[0].p99)),
    };
  }
}

const AUTHENTICATION = /\/apps\/api\/auth\/|\/libs\/sdk\/(credential|identity\/)|\/libs\/store\/credential-|\/jose\//;
const BUDGET = { tokensPerDay: AMPLE_TOKENS };

/**
 * The chat workload, for three tenants of one server. Budgets cost the CPU that a turn takes beyond the tenant's with
 * none, Postgres included. Authentication cannot be switched off, so its cost is read from a profile of a further
 * round: the share of the main thread's busy samples that have its code on the stack. That leaves out its garbage, its
 * promises' scheduling and its query of each second. "Together" adds the two, so what a token costs beyond a key counts twice.
 */
export async function* guards(): AsyncGenerator<Row> {
  await using rig = await openRig({ env: PROFILABLE });
  async function laneOf(name: string, api: Client, hasTokens = false) {
    const appName = await api.agent({ ...AGENT, endUsers: true });
    const users = times(CLIENTS, (index) => `user${index}`);
    const endpoints = await Promise.all(
      users.map(async (user) => endpointOf(hasTokens ? await api.token(user) : api, appName, user)),
    );
    return { name, play: clientsOf((client) => endpoints[client], CHAT), cpuMs: [] as number[] };
  }
  // These users ask far faster than people do. Their rate is still counted.
  const strict = await rig.tenant(rig.server, { limits: { userRequestsPerMinute: 1e9 } });
  await strict.ok('PATCH', '/settings', { userBudget: BUDGET, runBudget: { tokens: AMPLE_TOKENS } });
  const lanes = [
    await laneOf('key, no budget', await rig.tenant(rig.server, { budget: {} })),
    await laneOf('key, tenant budget', rig.api),
    await laneOf('token, tenant + user + run budgets', strict, true),
  ];

  for (const { play } of lanes) await play(options.warmUp / 2);
  for (let round = 0; round < options.rounds; round++) {
    for (const { play, cpuMs } of round % 2 === 0 ? lanes : lanes.toReversed()) {
      const measured = await rig.measure(() => play(options.seconds));
      cpuMs.push(measured.cpuMs / measured.result.length);
    }
  }
  for (const { name, play, cpuMs } of lanes) {
    await toggleProfiler(rig.server);
    await play(options.seconds);
    const shares = sharesOf(await toggleProfiler(rig.server), (stack) =>
      stack.some(({ url }) => AUTHENTICATION.test(url)) ? 'authentication' : 'other',
    );
    const authentication = 100 * (shares.get('authentication') ?? 0);
    assert.ok(authentication > 0, 'The profile shows no authentication. Have its files moved?');
    const budgets = cpuMs.map((ms, round) => 100 * (ms / lanes[0].cpuMs[round] - 1));
    yield {
      caller: name,
      'turns/CPU-s': spread(cpuMs.map((ms) => 1000 / ms)),
      'more CPU than no budget, %': spread(budgets),
      "authentication, % of Node's profile": shown(authentication),
      'together, % (goal: 10)': shown(median(budgets) + authentication),
    };
  }
}
