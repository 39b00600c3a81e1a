import { existsSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { KeelsonError, messageOf } from '#core';
import { type Config, type ConfigSources, loadConfig } from '#platform/config/config';
import { configFileOf, DEFAULT_FILE } from '#platform/config/config-place';
import { resolveKeys } from '#platform/local-keys';
import { announce, type LocalServer } from '#platform/local-server';
import { locateDatabase } from '#sdk/database-setup';
import { applyAll, printChange } from '../apply/apply.ts';
import { definitionFiles, readDefinitions } from '../apply/definitions.ts';
import { localTenantClient } from '../connect.ts';
import { print, tell } from '../output.ts';
import { DevServer } from './server.ts';
import { stampOf } from './stamp.ts';

/** What outlives the server, so that a reload restarts no database and commands find the project throughout. */
interface Ground {
  identity: string;
  parts: AsyncDisposableStack;
}

interface Fault {
  message: string;
}

/** Keeps a server, and the agents on it, the same as the project's files. */
export class Project {
  readonly #configFile: string;
  readonly #paths: string[];
  #ground: Ground | undefined;
  #server: DevServer | undefined;
  #serving: (LocalServer & { config: Config }) | undefined;
  #wasRunning = false;
  #isStopped = false;
  /** What the files were like when they were last acted on. */
  #seen: { config?: string; definitions?: string } = {};
  readonly #faults: { server?: Fault; definitions?: Fault } = {};
  #work: Promise<void> = Promise.resolve();

  constructor(
    private readonly sources: ConfigSources,
    paths: string[],
  ) {
    this.#configFile = configFileOf(sources) ?? DEFAULT_FILE;
    this.#paths = paths.length > 0 ? paths : [join(dirname(this.#configFile), 'agents')];
    const absent = paths.find((path) => !existsSync(path));
    if (absent) throw new KeelsonError('usage', `There is no file or folder ${absent}.`);
  }

  /** Acts on all that has been saved so far. `retries` is a fault that may have been cured outside the files. */
  sync(retries?: Fault): Promise<void> {
    return (this.#work = this.#work.then(() => this.#catchUp(retries)));
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    await this.#server?.stop();
    await this.#work;
    await this.#ground?.parts.disposeAsync();
  }

  async #catchUp(retries: Fault | undefined): Promise<void> {
    if (this.#isStopped) return;
    if (this.#wasRunning && !this.#server?.isRunning) {
      this.#wasRunning = false;
      this.#fail('server', 'The server has ended.');
    }
    const changed = this.#server?.takeChanges() ?? [];
    const config = stampOf(this.#configFile);
    if (this.#seen.config !== undefined && config !== this.#seen.config) changed.push(this.#configFile);
    if (changed.length > 0) print(`Changed: ${changed.map((file) => relative('.', file)).join(', ')}`, 'dim');
    if (changed.length > 0 || this.#seen.config === undefined || (retries && retries === this.#faults.server)) {
      // A definition may have been refused for want of a tool or a provider that is there now.
      this.#seen = { config };
      await this.#attempt('server', () => this.#restart());
    }
    if (this.#faults.server !== undefined || this.#isStopped) return;
    const files = definitionFiles(this.#paths.filter((path) => existsSync(path)));
    const definitions = files.map((file) => `${file} ${stampOf(file)}`).join('\n');
    if (definitions === this.#seen.definitions && !(retries && retries === this.#faults.definitions)) return;
    this.#seen.definitions = definitions;
    await this.#attempt('definitions', () => this.#apply(files));
  }

  async #attempt(part: 'server' | 'definitions', work: () => Promise<void>): Promise<void> {
    try {
      await work();
      this.#faults[part] = undefined;
    } catch (error) {
      if (!this.#isStopped) this.#fail(part, messageOf(error));
    }
  }

  #fail(part: 'server' | 'definitions', fault: string): void {
    this.#faults[part] = { message: fault };
    tell(fault, 'red');
    tell('Waiting for the next save or command.', 'dim');
  }

  async #restart(): Promise<void> {
    const { config } = loadConfig(this.sources);
    const { adminKey } = await resolveKeys(config);
    // A free port, once taken, is kept, so that open clients find the next server.
    const port = config.server.port || (this.#serving && new URL(this.#serving.url).port) || 0;
    this.#wasRunning = false;
    await this.#server?.stop();
    await this.#prepareGround(config);
    if (this.#isStopped) return;
    // The console's sign-in belongs to one database and one address.
    const place = ({ data_dir, database, server }: Config): string =>
      JSON.stringify([data_dir, database.url, server.host, server.port]);
    const isReload = this.#serving !== undefined && place(this.#serving.config) === place(config);
    this.#server = new DevServer({ ...this.sources, flags: { ...this.sources.flags, port } }, isReload);
    this.#serving = { url: await this.#server.url, adminKey, config };
    this.#wasRunning = true;
    print(`Serving ${this.#serving.url}`, 'green');
  }

  async #prepareGround(config: Config): Promise<void> {
    const identity = JSON.stringify([config.data_dir, config.database.url]);
    if (identity === this.#ground?.identity) return;
    await this.#ground?.parts.disposeAsync();
    this.#ground = undefined;
    await using parts = new AsyncDisposableStack();
    parts.defer(await announce(config.data_dir, () => this.#describe()));
    parts.adopt(await locateDatabase(config), (database) => database.stop());
    this.#ground = { identity, parts: parts.move() };
  }

  /** A command that follows a save meets that save, or hears what is wrong with it. It never meets the old code. */
  async #describe(): Promise<LocalServer> {
    const faults = this.#faults;
    // A package may have been installed since, a secret stored or a port freed.
    await this.sync(faults.server ?? faults.definitions);
    const explain = (fault: Fault | undefined): string =>
      `"keelson dev" waits for this to be mended:\n${fault?.message}`;
    if (faults.server || !this.#serving) throw new Error(explain(faults.server));
    const { url, adminKey } = this.#serving;
    return { url, adminKey, staleAgents: faults.definitions && explain(faults.definitions) };
  }

  async #apply(files: string[]): Promise<void> {
    const sources = readDefinitions(files);
    const client = await localTenantClient(this.#serving!, this.#serving!.config.data_dir);
    const faults: string[] = [];
    for await (const change of applyAll(client, sources, false)) {
      faults.push(...change.faults);
      if (change.action === 'create' || change.action === 'update') printChange(change, false);
    }
    if (faults.length > 0) throw new Error(faults.join('\n'));
    const names = sources.map(({ name }) => name);
    if (names.length === 0) print(`Ready. There is no definition in ${this.#paths.join(', ')} yet.`, 'green');
    else print(`Ready: ${names.join(', ')}. Try: keelson chat --agent ${names.at(-1)}`, 'green');
  }
}
