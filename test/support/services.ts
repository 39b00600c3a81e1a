// Real servers for tests. Plain `node` runs this file too, so it imports nothing from Jest and nothing that needs a build.
import type { ChildProcess } from 'node:child_process';
import { randomInt, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import pg from 'pg';
import { foldersWith, fromCondaForge } from '#bin/programs';
import { spawnTethered } from '#bin/tether';
import { Cluster, SUPERUSER } from '../../libs/store/embedded/cluster.ts';
import { pgBouncerProgram } from './pgbouncer.ts';
import { scratchFolder, watch, type Watched } from './processes.ts';

export interface Service {
  url: string;
  port: number;
  /** Of the running server. */
  readonly pid: number;
  /** Shuts down cleanly. The data stays until this process ends. */
  stop(): Promise<void>;
  /** Ends at once, with nothing saved on the way out. */
  crash(): Promise<void>;
  /** Starts again on the same port and data. */
  start(): Promise<void>;
}

const TEMPLATE = 'migrated';

/** The URL of a new, migrated database on the server that Jest's global setup started. */
export async function createDatabase(): Promise<string> {
  await onSharedServer(async (client) => {
    await client.query('SELECT pg_advisory_lock(1)');
    if ((await client.query('SELECT FROM pg_database WHERE datname = $1', [TEMPLATE])).rowCount) return;
    // The first caller migrates, so that a run of tests with no database does not pay for it.
    const { migrate } = await import('#store/postgres/migrate');
    const draft = await createEmptyDatabase();
    await migrate(draft);
    await (await import('#store/postgres/queue-schema')).migrateQueue(draft);
    await client.query(`ALTER DATABASE ${new URL(draft).pathname.slice(1)} RENAME TO ${TEMPLATE}`);
  });
  return copyDatabase(TEMPLATE);
}

export function createEmptyDatabase(): Promise<string> {
  return copyDatabase('template0');
}

async function copyDatabase(template: string): Promise<string> {
  const name = `test_${randomUUID().replaceAll('-', '')}`;
  await onSharedServer((client) => client.query(`CREATE DATABASE ${name} TEMPLATE ${template}`));
  return new URL(name, process.env.KEELSON_TEST_POSTGRES).href;
}

function onSharedServer<T>(use: (client: pg.Client) => Promise<T>): Promise<T> {
  const url = process.env.KEELSON_TEST_POSTGRES;
  if (!url) throw new Error('Only Jest has a shared Postgres. Elsewhere, use startPostgres().');
  return withClient(url, use);
}

async function withClient<T>(url: string, use: (client: pg.Client) => Promise<T>): Promise<T> {
  const client = new pg.Client(url).on('error', () => {});
  await client.connect();
  try {
    return await use(client);
  } finally {
    await client.end();
  }
}

/** The rows of one statement, on a connection of its own. */
export function query(url: string, sql: string, values?: unknown[]): Promise<pg.QueryResultRow[]> {
  return withClient(url, async (client) => (await client.query(sql, values)).rows);
}

/** A server for each caller, since channels and FLUSHALL reach across the numbered databases of one. */
export async function redisUrl(): Promise<string> {
  return (await startRedis()).url;
}

/** A server of the caller's own, with an empty database at `url`. `settings` are those of postgresql.conf. */
export async function startPostgres(settings: Record<string, string | number> = {}): Promise<Service> {
  const cluster = await Cluster.open(join(scratchFolder(), 'data'), ['--no-sync']);
  const port = await freePort();
  const all = { listen_addresses: '127.0.0.1', port, unix_socket_directories: '', max_connections: 300, ...settings };
  return startService({
    url: `postgresql://${SUPERUSER}@127.0.0.1:${port}/postgres`,
    port,
    spawn: () => cluster.start(all).child,
    ready: 'ready to accept connections',
    signals: { stop: 'SIGINT', crash: 'SIGQUIT' },
  });
}

/** A server of the caller's own. It saves nothing, so it is empty after a restart. */
export async function startRedis(): Promise<Service> {
  const port = await freePort();
  const args = ['--bind', '127.0.0.1', '--port', String(port), '--save', ''];
  return startService({
    url: `redis://127.0.0.1:${port}`,
    port,
    spawn: () => spawnTethered(redisProgram(), args, { cwd: scratchFolder(), stdio: ['ignore', 'pipe', 'pipe'] }),
    ready: 'Ready to accept connections',
    signals: { stop: 'SIGTERM', crash: 'SIGKILL' },
  });
}

/** In transaction mode it has so few connections to Postgres that its clients keep changing places. */
export async function startPgBouncer(databaseUrl: string, mode = 'transaction'): Promise<Service> {
  const { hostname, port: target, pathname } = new URL(databaseUrl);
  const port = await freePort();
  const file = join(scratchFolder(), 'pgbouncer.ini');
  const settings = {
    listen_addr: '127.0.0.1',
    listen_port: port,
    unix_socket_dir: '',
    auth_type: 'any',
    pool_mode: mode,
  };
  const lines = Object.entries({ ...settings, default_pool_size: mode === 'session' ? 30 : 3, server_round_robin: 1 });
  writeFileSync(
    file,
    `[databases]\n* = host=${hostname} port=${target} user=${SUPERUSER}\n[pgbouncer]\n${lines.map((line) => `${line.join(' = ')}\n`).join('')}`,
  );
  const { path, env } = pgBouncerProgram();
  const args = process.getuid?.() === 0 ? ['--user', 'nobody', file] : [file];
  return startService({
    url: `postgresql://${SUPERUSER}@127.0.0.1:${port}${pathname}`,
    port,
    spawn: () => spawnTethered(path, args, { env, stdio: ['ignore', 'pipe', 'pipe'] }),
    ready: 'process up',
    signals: { stop: 'SIGTERM', crash: 'SIGKILL' },
  });
}

export function redisProgram(): string {
  const folder =
    foldersWith('redis-server')[0] ?? fromCondaForge('redis-server', 'The tests need redis-server on PATH.');
  return join(folder, 'redis-server');
}

interface Recipe {
  url: string;
  port: number;
  spawn: () => ChildProcess;
  /** What the server prints once it takes connections. */
  ready: string;
  signals: { stop: NodeJS.Signals; crash: NodeJS.Signals };
}

async function startService({ url, port, spawn, ready, signals }: Recipe): Promise<Service> {
  let server: Watched;
  const start = async () => {
    server = watch(spawn());
    await server.waitFor((line) => line.includes(ready));
  };
  await start();
  return {
    url,
    port,
    get pid() {
      return server.pid;
    },
    start,
    stop: () => server.end(signals.stop),
    crash: () => server.end(signals.crash),
  };
}

/** Below the ports that the system gives to outgoing connections, so that it is still free after a restart. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(20_000, 32_000);
    const probe = createServer().listen(port, '127.0.0.1');
    try {
      await once(probe, 'listening');
      await once(probe.close(), 'close');
      return port;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EADDRINUSE') throw error;
    }
  }
}
