import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { scratchFolder } from '../support/processes.ts';
import { type Keelson, type KeelsonOptions, startKeelson } from '../support/server.ts';
import { type Service, startPostgres, startRedis } from '../support/services.ts';

export const LEASE_SECONDS = 2;

/** No run here is to blame for the death of its process, so none should be given up for it. */
const RUNTIME = `[runtime]\nlease_seconds = ${LEASE_SECONDS}\nshutdown_grace_seconds = 0.2\nmax_takeovers = 20\n`;
const AUTOMATION = '[automation]\nmin_interval_seconds = 1\n[outbox]\ntimeout_seconds = 2\nretry_seconds = 0.2\n';
const START_TRIES = 20;

/** One process, and those that take its place. */
export class Member {
  /** Absent while it is down. */
  current: Keelson | undefined;
  readonly troubles: string[] = [];
  private readonly all: Keelson[] = [];
  private readonly options: KeelsonOptions;

  constructor(options: KeelsonOptions) {
    this.options = options;
  }

  /** As a supervisor would: a process refuses to start while Postgres or Redis is away. */
  async start(tries = START_TRIES): Promise<void> {
    const started = await startKeelson(this.options).catch((error) => (tries > 1 ? sleep(250) : Promise.reject(error)));
    if (!started) return this.start(tries - 1);
    this.all.push((this.current = started));
    void started.exited.then((code) => {
      if (this.current !== started) return;
      this.current = undefined;
      this.troubles.push(`a process ended by itself with code ${code}: ${started.output().slice(-1500)}`);
    });
  }

  async end(how: 'stop' | 'kill'): Promise<void> {
    const { current } = this;
    this.current = undefined;
    const ending = current?.[how]().then(() => current.exited);
    const code = await Promise.race([ending, sleep(30_000, 'none within 30 s', { ref: false })]);
    if (!current || how === 'kill' || code === 0) return;
    this.troubles.push(`SIGTERM gave the exit code ${code}: ${current.output().slice(-1500)}`);
    await current.kill();
  }

  signal(name: NodeJS.Signals): void {
    try {
      this.current?.signal(name);
    } catch (error) {
      // It has just ended by itself, which is about to be among the troubles.
      if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
    }
  }

  logLines(): string[] {
    return this.all.flatMap((process) => process.output().split('\n'));
  }
}

export interface Deployment {
  postgres: Service;
  redis: Service | undefined;
  apis: Member[];
  worker: Member;
  members: Member[];
  /** The file that call-witness.js writes. */
  callNotes: string;
  stop(): Promise<void>;
}

/** Two API processes and a worker, on servers of their own. */
export async function deploy(
  bus: 'redis' | 'postgres',
  config: string,
  env?: KeelsonOptions['env'],
): Promise<Deployment> {
  const [postgres, redis] = await Promise.all([startPostgres(), bus === 'redis' ? startRedis() : undefined]);
  const callNotes = join(scratchFolder(), 'calls');
  const witness = {
    NODE_OPTIONS: `--import=${new URL('call-witness.js', import.meta.url).href}`,
    CHAOS_CALLS: callNotes,
  };
  const shared = {
    databaseUrl: postgres.url,
    redisUrl: redis?.url,
    config: RUNTIME + AUTOMATION + config,
    env: { ...env, ...witness },
  };
  const apis = [0, 1].map(() => new Member({ ...shared, args: ['serve', '--no-worker'] }));
  const worker = new Member({ ...shared, args: ['worker'] });
  const members = [...apis, worker];
  await Promise.all(members.map((member) => member.start(1)));
  const stop = async () => {
    await Promise.all(members.map((member) => member.end('kill')));
    await Promise.all([postgres.crash(), redis?.crash()]);
  };
  return { postgres, redis, apis, worker, members, callNotes, stop };
}
