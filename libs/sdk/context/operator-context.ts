import { type AgentsMd, loadAgentsMd } from '#context/agents-md';
import type { Diagnostic } from '#context/diagnostic';
import { type LoadedPlugin, loadPlugin } from '#context/plugins/plugin';
import { loadSkills, type SkillFolder } from '#context/skills/skill-folder';
import type { Skill } from '#context/skills/skill';
import { isGranted, messageOf, type Tenant } from '#core';
import type { ContextConfig } from '#platform/config/context-config';
import type { Logger } from '#platform/logger';
import { FreshCache } from '../fresh-cache.ts';

export interface SourceReport {
  name: string;
  path: string;
  diagnostics: Diagnostic[];
}

export interface ContextReport {
  skills: (SourceReport & { skills: string[] })[];
  context: (SourceReport & { files: string[] })[];
  plugins: (SourceReport & { loaded: boolean; version?: string; skills: string[]; servers: string[] })[];
}

/** The files that the configuration names. They are looked at when asked for, at most once a second. */
export class OperatorContext {
  readonly #config: ContextConfig;
  readonly #logger: Logger;
  readonly #loads = new FreshCache<{ diagnostics: Diagnostic[] }>(10_000);
  /** What was last logged about each source and server. */
  readonly #logged = new Map<string, Set<string>>();

  constructor(config: ContextConfig, logger: Logger) {
    this.#config = config;
    this.#logger = logger;
  }

  /** A source that is not granted looks like one that does not exist. */
  offers(tenant: Tenant, table: keyof ContextConfig, name: string): boolean {
    return Object.hasOwn(this.#config[table], name) && isGranted(tenant.grants.tools, name);
  }

  /** From the folders that are granted. Of two with one name, the earlier folder's comes first. */
  async skillsFor(tenant: Tenant): Promise<Skill[]> {
    const names = Object.keys(this.#config.skills).filter((name) => this.offers(tenant, 'skills', name));
    return (await Promise.all(names.map((name) => this.#folder(name)))).flatMap(({ skills }) => skills);
  }

  agentsMd(name: string): Promise<AgentsMd> {
    return this.#load(`context.${name}`, () => loadAgentsMd(this.#config.context[name]!));
  }

  plugin(name: string): Promise<LoadedPlugin> {
    return this.#load(`plugins.${name}`, () => loadPlugin(this.#config.plugins[name]!.path));
  }

  /** Each further try meets the failure again, so only a new one is logged. */
  serverFailed(tenant: Tenant, plugin: string, server: string, error: unknown): void {
    const message = `The server "${server}" is left out for the tenant "${tenant.id}". ${messageOf(error)}`;
    const file = this.#config.plugins[plugin]!.path;
    this.#log(`plugins.${plugin}`, [{ level: 'error', file, message }], `${plugin}/${tenant.id}/${server}`);
  }

  async report(): Promise<ContextReport> {
    const { skills, context, plugins } = this.#config;
    const each = <Item>(
      table: Record<string, { path: string }>,
      read: (name: string) => Promise<Item>,
    ): Promise<(Item & { name: string; path: string })[]> =>
      Promise.all(Object.entries(table).map(async ([name, { path }]) => ({ name, path, ...(await read(name)) })));
    return {
      skills: await each(skills, async (name) => {
        const folder = await this.#folder(name);
        return { skills: namesOf(folder.skills), diagnostics: folder.diagnostics };
      }),
      context: await each(context, async (name) => {
        const { files, diagnostics } = await this.agentsMd(name);
        return { files, diagnostics };
      }),
      plugins: await each(plugins, async (name) => {
        const { plugin, diagnostics } = await this.plugin(name);
        const parts = { skills: namesOf(plugin?.skills), servers: namesOf(plugin?.servers) };
        return { loaded: plugin !== undefined, version: plugin?.manifest.version, ...parts, diagnostics };
      }),
    };
  }

  #folder(name: string): Promise<SkillFolder> {
    return this.#load(`skills.${name}`, () => loadSkills(this.#config.skills[name]!.path));
  }

  #load<Loaded extends { diagnostics: Diagnostic[] }>(source: string, load: () => Promise<Loaded>): Promise<Loaded> {
    return this.#loads.get(source, async () => {
      const loaded = await load();
      this.#log(source, loaded.diagnostics);
      return loaded;
    }) as Promise<Loaded>;
  }

  #log(source: string, diagnostics: readonly Diagnostic[], subject = source): void {
    const [before, now] = [this.#logged.get(subject), new Set<string>()];
    for (const { level, file, message } of diagnostics) {
      const line = `${file}: ${message}`;
      now.add(line);
      if (!before?.has(line)) this.#logger[level === 'error' ? 'error' : 'warn']({ source }, line);
    }
    this.#logged.set(subject, now);
  }
}

function namesOf(items: readonly { name: string }[] = []): string[] {
  return items.map(({ name }) => name);
}
