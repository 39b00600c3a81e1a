import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '../support/client.ts';
import { startCollector } from '../support/collector.ts';
import { startPuppets } from '../support/puppets.ts';
import { Cast, helpersOf } from './cast.ts';
import { check, type Findings } from './checker.ts';
import { Crowd } from './crowd.ts';
import { deploy, type Deployment } from './deployment.ts';
import { Dice } from './dice.ts';
import { callsOf, type Evidence, leftoversIn, logsOf, type SideEvidence } from './evidence.ts';
import { Saboteur } from './faults.ts';
import { Network } from './network.ts';
import { PLANS } from './plans.ts';
import { checkSides } from './side-checker.ts';
import { Sideshows } from './sideshows.ts';

export interface ChaosOptions {
  /** At least this many. Rounds of load and faults also go on until the faults have bitten. */
  runs: number;
  seed: string;
  bus: 'redis' | 'postgres';
  /** No new round begins after this. */
  seconds: number;
  isTraced?: boolean;
}

export interface Report {
  load: Record<string, number>;
  faults: Record<string, number>;
  /** What the faults did. */
  bites: Record<string, number>;
  /** All are empty after a good run. `untested` is what did not happen, and so was not proven. */
  findings: Findings & ReturnType<typeof checkSides> & { untested: string[] };
  evidence: Evidence & SideEvidence;
}

const SETTLE_MS = 20_000;
/** Never reached, but each call and request is counted against them. */
const AMPLE = { tokensPerDay: 1e11 };

export async function runChaos(options: ChaosOptions): Promise<Report> {
  const puppets = await startPuppets();
  const collector = options.isTraced ? await startCollector() : undefined;
  let deployment: Deployment | undefined;
  try {
    deployment = await deploy(
      options.bus,
      puppets.config,
      collector && { ...collector.env, OTEL_BSP_SCHEDULE_DELAY: '500' },
    );
    const { apis } = deployment;
    const dice = new Dice(options.seed);
    const cast = new Cast(puppets, dice.fork('tools'));
    const { url, adminKey } = apis[0].current!;
    const grants = { providers: ['puppet'], egress: [puppets.host] };
    const admin = new Client(url, adminKey);
    const networkOf = async (id: string) =>
      new Network(apis, (await admin.ok('POST', '/tenants', { id, grants })).apiKey);
    const network = await networkOf('chaos');
    const [api] = network.replicas();
    await admin.ok('PATCH', '/tenants/chaos', { budget: AMPLE, limits: { requestsPerSecond: 100_000 } });
    await api.ok('PATCH', '/settings', { userBudget: AMPLE, runBudget: { tokens: AMPLE.tokensPerDay } });
    for (const plan of [...PLANS.flatMap(helpersOf), ...PLANS]) await api.agent(cast.definitionOf(plan), plan.name);
    const sideshows = new Sideshows(puppets, network, await networkOf('thrifty'), dice.fork('sideshows'));
    await sideshows.setUp(admin);
    return await storm(options, deployment, network, { cast, sideshows, spans: collector?.spans }, dice);
  } finally {
    await deployment?.stop();
    puppets.stop();
    collector?.stop();
  }
}

async function storm(
  options: ChaosOptions,
  deployment: Deployment,
  network: Network,
  { cast, sideshows, spans }: { cast: Cast; sideshows: Sideshows; spans?: unknown[] },
  dice: Dice,
): Promise<Report> {
  const crowd = new Crowd(network, dice.fork('crowd'));
  const saboteur = new Saboteur(deployment);
  const { tickets } = crowd;
  const logLines = () => deployment.members.flatMap((member) => member.logLines());
  const bitesSoFar = () => {
    const lines = logLines();
    const events = tickets.flatMap((ticket) => (ticket.isStreamed ? ticket.streamed : ticket.replied));
    return {
      takeovers: lines.filter((line) => line.includes('took over a run')).length,
      'writers fenced off': lines.filter((line) => line.includes('dropped a session')).length,
      'unknown outcomes': new Set(events.filter((event) => event.errorCode === 'outcome_unknown').map(({ id }) => id))
        .size,
      'requests retried': network.tally.retries,
      'streams rejoined': network.tally.rejoins,
      ...sideshows.bites(),
      ...(spans && { 'spans exported': spans.length }),
    };
  };
  const untested = () => [
    ...(tickets.length < options.runs ? [`only ${tickets.length} runs began`] : []),
    ...Object.entries({ ...saboteur.struck, ...bitesSoFar() }).flatMap(([name, count]) => (count ? [] : `no ${name}`)),
  ];

  const deadline = Date.now() + options.seconds * 1000;
  // A round's runs must all end before the next, so that a later restart cannot hide a process that never recovered.
  for (let round = 0; untested().length > 0 && Date.now() < deadline; round++) {
    const trouble = saboteur.deal(dice.fork(`round ${round}`));
    await Promise.all([crowd.during(trouble), sideshows.during(trouble)]);
  }

  const isScheduleAlive = await sideshows.stopSchedule();
  const leftovers = await settle(deployment.postgres.url);
  const errors = [
    ...network.errors,
    ...deployment.members.flatMap((member) => member.troubles),
    ...logLines().filter((line) => /"level":(50|60|"error"|"fatal")/.test(line)),
  ];
  const [api] = network.replicas();
  const logs = await logsOf(
    api,
    tickets.map(({ session }) => session),
  );
  const faults = Object.values(saboteur.struck).reduce((sum, count) => sum + count);
  const sides = {
    ...(await sideshows.evidence(logs, faults)),
    isScheduleAlive,
    calls: await callsOf(api, tickets, deployment.callNotes),
  };
  const evidence = { tickets, deliveries: cast.deliveries(), logs, leftovers, errors, ...sides };
  return {
    load: loadOf(evidence, network),
    faults: saboteur.struck,
    bites: bitesSoFar(),
    findings: { ...check(evidence), ...checkSides(evidence), untested: untested() },
    evidence,
  };
}

/** Background tasks outlive their runs, so they get some time. Returns what is left after it. */
async function settle(databaseUrl: string): Promise<string[]> {
  for (const deadline = Date.now() + SETTLE_MS; ; await sleep(250)) {
    const leftovers = await leftoversIn(databaseUrl);
    if (leftovers.length === 0 || Date.now() > deadline) return leftovers;
  }
}

function loadOf(evidence: Report['evidence'], { tally }: Network): Record<string, number> {
  const { tickets, deliveries, logs, notes, tickLogs, hooks, calls } = evidence;
  return {
    runs: tickets.length,
    'of them by WebSocket': tickets.filter(({ isBySocket }) => isBySocket).length,
    cancelled: tickets.filter(({ ending }) => ending?.status === 'cancelled').length,
    sessions: logs.size,
    'events stored': [...logs.values()].flat().length,
    'events acknowledged': tickets.flatMap(({ streamed, replied }) => [...streamed, ...replied]).length,
    'tool requests': deliveries.length,
    'idempotent retries': deliveries.length - new Set(deliveries.map(({ key }) => key)).size,
    'approvals and client results': tally.answers,
    'messages sent to steer': notes.length,
    ticks: tickLogs.size,
    'webhook requests': hooks.length,
    'model calls audited': calls.reduce((sum, { begun }) => sum + begun, 0),
    'of them in the usage report': calls.reduce((sum, { counted }) => sum + counted, 0),
  };
}
