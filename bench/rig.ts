import { join } from 'node:path';
import { spawnTethered } from '#bin/tether';
import { Client } from '../test/support/client.ts';
import { scratchFolder, watch } from '../test/support/processes.ts';
import { startPuppets } from '../test/support/puppets.ts';
import { type Keelson, type KeelsonOptions, startKeelson } from '../test/support/server.ts';
import { query, startPostgres, startRedis } from '../test/support/services.ts';
import { cpuMsOf, memoryMbOf } from './gauges.ts';
import { options } from './options.ts';
import { PROFILABLE, saveProfile, toggleProfiler } from './profile.ts';

export const BUSES = ['postgres', 'redis'] as const;

/** The mock model, by the format in which it is reached. */
export const MODELS = { chat: 'mock/mock', anthropic: 'anthropic/claude-sonnet-5', gemini: 'gemini/gemini-2.5-flash' };

/** Checked before each model call, and never used up. */
export const AMPLE_TOKENS = 1e12;

export type Ground = Awaited<ReturnType<typeof openGround>>;
export type Rig = Awaited<ReturnType<typeof openRig>>;

export interface RigOptions {
  bus?: (typeof BUSES)[number];
  config?: string;
  args?: string[];
  env?: KeelsonOptions['env'];
}

export interface Server {
  url: string;
  pid: number;
  output(): string;
  kill(): Promise<void>;
}

const MEMORY_SAMPLE_MS = 50;

/** What all servers stand on: a new Postgres with default durability, the mock model, and puppets for scripted cases. */
export async function openGround({ bus = 'postgres', config = '', env }: RigOptions = {}) {
  const [postgres, redis, puppets, model] = await Promise.all([
    startPostgres(),
    bus === 'redis' ? startRedis() : undefined,
    startPuppets(),
    startProgram('model/main.ts'),
  ]);
  const stores = redis ? [postgres, redis] : [postgres];
  const providers = Object.entries({ mock: 'openai-compatible', anthropic: 'anthropic', gemini: 'gemini' }).map(
    ([name, kind]) => `[providers.${name}]\nkind = "${kind}"\nbase_url = "${model.url}/v1"\napi_key = "mock"`,
  );
  const profiling = options.profile ? PROFILABLE : {};
  const processes = new Set<Keelson>();
  let databases = 0;
  return {
    puppets,
    modelUrl: model.url,
    databaseUrl: postgres.url,

    async createDatabase(): Promise<string> {
      const name = `bench${++databases}`;
      await query(postgres.url, `CREATE DATABASE ${name}`);
      return new URL(name, postgres.url).href;
    },

    async start(this: void, args?: string[], databaseUrl = postgres.url): Promise<Keelson> {
      const started = await startKeelson({
        databaseUrl,
        redisUrl: redis?.url,
        config: [config, puppets.config, ...providers].join('\n'),
        args,
        // No peer writes a line for each request or run.
        env: { LOG_LEVEL: 'info,http=warn,runtime=warn', ...profiling, ...env },
      });
      processes.add(started);
      void started.exited.then(() => processes.delete(started));
      return started;
    },

    /** A peer, or another program of this folder that calls the model. */
    startProgram(file: string, settings: NodeJS.ProcessEnv): Promise<Server> {
      return startProgram(file, { ...profiling, MODEL_URL: model.url, ...settings });
    },

    /** A new tenant. Unless `changes` says otherwise, it has a budget. */
    async tenant(server: Keelson, changes: object = {}, id = `t-${crypto.randomUUID().slice(0, 8)}`): Promise<Client> {
      const admin = new Client(server.url, server.adminKey);
      const { apiKey } = await admin.ok('POST', '/tenants', {
        id,
        grants: { providers: ['*'], egress: [puppets.host] },
      });
      await admin.ok('PATCH', `/tenants/${id}`, { budget: { tokensPerDay: AMPLE_TOKENS }, ...changes });
      return new Client(server.url, apiKey);
    },

    /** The CPU time is that of the servers and the stores. It leaves out the clients, the model and the tools. */
    async measure<Result>(work: () => Promise<Result>, servers: { pid: number }[] = [...processes], name = 'keelson') {
      if (options.profile) await toggleProfiler(servers[0]);
      const cpu = () => [cpuMsOf(servers), cpuMsOf(stores)];
      const startMb = memoryMbOf(servers);
      let peakMb = startMb;
      const sample = () => (peakMb = Math.max(peakMb, memoryMbOf(servers)));
      using _sampler = setInterval(sample, MEMORY_SAMPLE_MS);
      const [before, began] = [cpu(), performance.now()];
      const result = await work();
      const wallMs = performance.now() - began;
      const [nodeMs, storeMs] = cpu().map((ms, i) => ms - before[i]);
      sample();
      if (options.profile) saveProfile(await toggleProfiler(servers[0]), options.profile, name);
      return { result, wallMs, nodeMs, storeMs, cpuMs: nodeMs + storeMs, startMb, peakMb };
    },

    async [Symbol.asyncDispose]() {
      await Promise.all([...processes, model].map((each) => each.kill()));
      await Promise.all(stores.map((store) => store.crash()));
      puppets.stop();
    },
  };
}

/** The ground, with one server of default settings and a tenant that has a budget. */
export async function openRig(rigOptions: RigOptions = {}) {
  const ground = await openGround(rigOptions);
  const server = await ground.start(rigOptions.args);
  return { ...ground, server, api: await ground.tenant(server, {}, 'bench') };
}

/** A server of this folder. It inherits no variable, and so no key. */
async function startProgram(file: string, env: NodeJS.ProcessEnv = {}): Promise<Server> {
  const home = scratchFolder();
  const program = watch(
    spawnTethered(process.execPath, [join(import.meta.dirname, file)], {
      cwd: home,
      env: { HOME: home, ...env },
      stdio: ['ignore', 'pipe', 'pipe'],
    }),
  );
  const ready = await program.waitFor((line) => line.startsWith('listening at '));
  return { ...program, url: ready.split(' ')[2], kill: () => program.end('SIGKILL') };
}
