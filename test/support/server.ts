import { mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { spawnTethered } from '#bin/tether';
import { scratchFolder, watch, type Watched } from './processes.ts';

const BIN = fileURLToPath(new URL('../../bin/keelson.js', import.meta.url));
const ADMIN_KEY = 'test-admin-key-0123456789abcdef0123456789';
const SECRET_KEY = 'test-secret-key-0123456789abcdef012345678';

export interface KeelsonOptions {
  /** Omitted: an embedded Postgres in a new folder. */
  databaseUrl?: string;
  redisUrl?: string;
  /** The text of config.toml. */
  config?: string;
  /** Added to a clean environment. `undefined` removes a variable. */
  env?: Record<string, string | undefined>;
  args?: string[];
  /** Written beside config.toml. */
  files?: Record<string, string>;
}

export interface Keelson {
  /** Empty for a worker. */
  url: string;
  adminKey: string;
  pid: number;
  output(): string;
  signal(name: NodeJS.Signals): void;
  /** SIGTERM, and waits for the exit. */
  stop(): Promise<void>;
  /** SIGKILL, and waits for the exit. */
  kill(): Promise<void>;
  exited: Promise<number | null>;
}

/** Starts the built command (`make build`) and waits until it is ready. Rejects, with its output, if it ends first. */
export async function startKeelson(options: KeelsonOptions = {}): Promise<Keelson> {
  const server = spawnKeelson(options);
  const ready = await server.waitFor((line) => line.includes('"msg":"ready"'));
  return {
    url: (JSON.parse(ready) as { url?: string }).url ?? '',
    adminKey: options.env?.KEELSON_ADMIN_KEY ?? ADMIN_KEY,
    pid: server.pid,
    output: () => server.output(),
    signal: (name) => void process.kill(server.pid, name),
    stop: () => server.end('SIGTERM'),
    kill: () => server.end('SIGKILL'),
    get exited() {
      return server.exited;
    },
  };
}

/** Runs a command that ends by itself, such as `migrate`. */
export async function runKeelson(options: KeelsonOptions): Promise<{ code: number | null; output: string }> {
  const command = spawnKeelson(options);
  return { code: await command.exited, output: command.output() };
}

function spawnKeelson({ databaseUrl, redisUrl, config = '', env, args = ['serve'], files }: KeelsonOptions): Watched {
  const folder = scratchFolder();
  for (const [name, text] of Object.entries({ 'config.toml': config, ...files })) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return watch(
    spawnTethered(process.execPath, [...(process.env.KEELSON_TEST_NODE_FLAGS?.split(' ') ?? []), BIN, ...args], {
      cwd: folder,
      stdio: ['ignore', 'pipe', 'pipe'],
      env: {
        PATH: process.env.PATH,
        HOME: folder,
        XDG_CACHE_HOME: process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'),
        PORT: '0',
        DATABASE_URL: databaseUrl,
        REDIS_URL: redisUrl,
        KEELSON_DATA_DIR: join(folder, 'data'),
        KEELSON_ADMIN_KEY: ADMIN_KEY,
        KEELSON_SECRET_KEY: SECRET_KEY,
        ...env,
      },
    }),
  );
}
