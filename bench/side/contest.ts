import { setTimeout as sleep } from 'node:timers/promises';
import { type Row, spread } from '../figures.ts';
import { AGENT, type Endpoint, endpointOf, openSession } from '../load.ts';
import { options } from '../options.ts';
import { type Ground, MODELS, openGround, type Server } from '../rig.ts';
import { installPeers, PEERS, startPeer } from './peers.ts';

export const SERVERS = ['keelson', ...Object.keys(PEERS)];

/** Each round's value, by workload, figure and server. */
const samples = new Map<string, number[]>();
const SETTLE_MS = 100;

export function samplesOf(workload: string, figure: string, server: string): number[] | undefined {
  return samples.get([workload, figure, server].join());
}

export function titleOf(server: string): string {
  return PEERS[server]?.title ?? 'Keelson';
}

/** One server, with a database of its own on the Postgres that all share. */
export class Contender {
  readonly name: string;
  readonly databaseUrl: string;
  server!: Server;
  endpoint!: Endpoint;
  readyMs = 0;
  private readonly ground: Ground;
  private readonly model: string;

  constructor(name: string, ground: Ground, databaseUrl: string, model: string) {
    this.name = name;
    this.ground = ground;
    this.databaseUrl = databaseUrl;
    this.model = model;
  }

  /** Starts a new process, in place of the last. */
  async start(): Promise<void> {
    const { ground, databaseUrl, model } = this;
    await this.server?.kill();
    const peer = PEERS[this.name];
    const began = performance.now();
    const keelson = peer ? undefined : await ground.start(undefined, databaseUrl);
    this.server = keelson ?? (await startPeer(ground, peer, databaseUrl, model));
    this.readyMs = performance.now() - began;
    if (keelson && !this.endpoint) {
      const api = await ground.tenant(keelson);
      this.endpoint = endpointOf(api, await api.agent({ ...AGENT, model }, 'bench'));
    }
    this.endpoint = { ...(this.endpoint ?? { dialect: peer.dialect }), url: this.server.url };
  }

  measure<Result>(work: () => Promise<Result>) {
    return this.ground.measure(work, [this.server], this.name);
  }
}

interface Rules {
  servers?: string[];
  model?: string;
  rounds?: number;
  /** Warms a server up, and returns what it does in each round. */
  prepare(contender: Contender): Promise<() => Promise<Record<string, number>>>;
}

/** The servers take turns, so that the machine's moods fall on all alike. One that gives a wrong reply is out. */
export async function* contest(workload: string, rules: Rules): AsyncGenerator<Row> {
  const { servers = SERVERS, model = MODELS.chat, rounds = options.rounds } = rules;
  const names = servers.filter((name) => options.servers?.includes(name) ?? true);
  if (names.some((name) => name in PEERS)) installPeers();
  await using ground = await openGround();
  await using running = new AsyncDisposableStack();
  const lanes = [];
  for (const name of names) {
    const contender = new Contender(name, ground, await ground.createDatabase(), model);
    running.defer(() => contender.server?.kill());
    lanes.push({ contender, played: [] as Record<string, number>[], failure: '', play: async () => ({}) });
  }

  for (let round = 0; round <= rounds; round++) {
    for (const lane of round % 2 === 0 ? lanes : lanes.toReversed()) {
      const { contender } = lane;
      if (lane.failure) continue;
      console.error(`${workload}: ${contender.name}, ${round === 0 ? 'warm-up' : `round ${round}`}`);
      try {
        if (round === 0) {
          await contender.start();
          // Alone, since ADK fails when the first sessions of an app are made at once.
          await (
            await openSession(contender.endpoint)
          )({ tokens: 5 });
        }
        process.kill(contender.server.pid, 'SIGCONT');
        await sleep(SETTLE_MS);
        if (round === 0) lane.play = await rules.prepare(contender);
        else lane.played.push(await lane.play());
        await sleep(SETTLE_MS);
        // Or its timers' queries, and its garbage collection, would fall in the others' turns.
        if (lanes.length > 1) process.kill(contender.server.pid, 'SIGSTOP');
      } catch (error) {
        console.error(error, contender.server?.output().slice(-2000));
        lane.failure = (error as Error).message.split('\n')[0].slice(0, 80);
        process.exitCode = 1;
        await contender.server?.kill();
      }
    }
  }

  for (const { contender, played, failure } of lanes) {
    const row: Row = { server: titleOf(contender.name), ...(failure && { failure }) };
    for (const figure of failure ? [] : Object.keys(played[0])) {
      const values = played.map((figures) => figures[figure]);
      samples.set([workload, figure, contender.name].join(), values);
      row[figure] = spread(values);
    }
    yield row;
  }
}
