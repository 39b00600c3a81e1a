import { pluginDataOwner } from './plugin-data.ts';
import { join } from 'node:path';
import type { Plugin } from '#context/plugins/plugin';
import { serverEntries } from '#context/plugins/server-entries';
import { activateSkillTool, readResourceTool, skillCatalog } from '#context/skills/skill-tools';
import { byName, type Skill } from '#context/skills/skill';
import {
  type ContextSettings,
  faultAt,
  type KeelsonError,
  type Path,
  type Tenant,
  type Tool,
  type ToolEntry,
} from '#core';
import type { Config } from '#platform/config/config';
import type { Logger } from '#platform/logger';
import type { SkillStore } from '#store/skills';
import { pageChars } from '#tools/artifacts/text-page';
import { type ContextReport, OperatorContext } from './operator-context.ts';
import { uploadedSkill } from './skill-uploads.ts';

export interface ContextAssemblyOptions {
  config: Pick<Config, 'skills' | 'context' | 'plugins' | 'data_dir' | 'tools'>;
  logger: Logger;
  /** Omitted: there are no uploaded skills. */
  services?: (tenant: Tenant) => { skills: SkillStore };
}

export interface AgentContext {
  /** Follows the instruction. It is not a template. */
  preamble?: string;
  tools: Tool[];
  /** The MCP servers of its plugins. */
  entries: ToolEntry[];
}

export interface OpenedSkill {
  name: string;
  description: string;
  body: string;
  tools: Tool[];
}

export type AvailableSkill = Skill & { source: 'upload' | 'operator' };

const OPERATORS_TO_SEE = "The operator finds the cause in the server's log, or with GET /context.";

/** Turns the `context`, `skills` and `plugins` of definitions into text and tools. */
export class ContextAssembly {
  readonly #options: ContextAssemblyOptions;
  readonly #operator: OperatorContext;
  readonly #firstLook: Promise<unknown>;

  constructor(options: ContextAssemblyOptions) {
    this.#options = options;
    this.#operator = new OperatorContext(options.config, options.logger);
    // So that the log has the diagnostics at start, before any agent needs the files.
    this.#firstLook = this.report();
  }

  /** Gives the same bytes for as long as the files and the uploads stay the same. */
  async contextFor(tenant: Tenant, definition: ContextSettings, path: Path): Promise<AgentContext> {
    const { context = [], skills: wanted = [], plugins = [] } = definition;
    const sections: string[] = [];
    for (const [name, at] of distinct(context, [...path, 'context']))
      sections.push(await this.#agentsMd(tenant, name, at));

    const available = wanted.length > 0 ? await this.available(tenant, wanted.includes('*') ? undefined : wanted) : [];
    for (const [name, at] of distinct(wanted, [...path, 'skills'])) {
      if (name !== '*' && !available.some((skill) => skill.name === name)) throw unknownSkill(name, at);
    }

    const skills: Skill[] = available;
    const entries: ToolEntry[] = [];
    for (const [name, at] of distinct(plugins, [...path, 'plugins'])) {
      const plugin = await this.#plugin(tenant, name, at);
      for (const skill of plugin.skills) {
        const isTaken = skills.some((other) => other.name === skill.name);
        skills.push(isTaken ? { ...skill, name: `${name}:${skill.name}` } : skill);
      }
      entries.push(...(await this.#serverEntries(tenant, name, plugin)));
    }

    if (skills.length > 0) sections.push(skillCatalog(skills));
    return {
      preamble: sections.filter(Boolean).join('\n\n') || undefined,
      tools: skills.length > 0 ? [activateSkillTool(skills), this.#reader(skills)] : [],
      entries,
    };
  }

  /** One skill with its body, for an agent that exists to follow it. */
  async skill(tenant: Tenant, name: string, path: Path): Promise<OpenedSkill> {
    const [skill] = await this.available(tenant, [name]);
    if (!skill) throw unknownSkill(name, path);
    return { name, description: skill.description, body: await skill.body(), tools: [this.#reader([skill])] };
  }

  /** Those of `names` that the tenant may use, or all, in order of name. An upload hides an operator's skill. */
  async available(tenant: Tenant, names?: readonly string[]): Promise<AvailableSkill[]> {
    const store = this.#options.services?.(tenant).skills;
    const skills = new Map<string, AvailableSkill>();
    if (store) {
      for (const row of await store.list(names)) {
        skills.set(row.name, { ...uploadedSkill(store, tenant.id, row), source: 'upload' });
      }
    }
    for (const skill of names?.every((name) => skills.has(name)) ? [] : await this.#operator.skillsFor(tenant)) {
      if (!skills.has(skill.name) && (names?.includes(skill.name) ?? true))
        skills.set(skill.name, { ...skill, source: 'operator' });
    }
    return [...skills.values()].toSorted(byName);
  }

  async hasOperatorSkill(tenant: Tenant, name: string): Promise<boolean> {
    return (await this.#operator.skillsFor(tenant)).some((skill) => skill.name === name);
  }

  /** For the operator alone: it has paths. */
  report(): Promise<ContextReport> {
    return this.#operator.report();
  }

  async close(): Promise<void> {
    await this.#firstLook;
  }

  #reader(skills: readonly Skill[]): Tool {
    return readResourceTool(skills, pageChars(this.#options.config.tools.max_result_chars));
  }

  async #agentsMd(tenant: Tenant, name: string, path: Path): Promise<string> {
    if (!this.#operator.offers(tenant, 'context', name)) {
      throw faultAt('unknown_context', path, `There is no context "${name}". ${howToGet('context', name)}`);
    }
    const { text } = await this.#operator.agentsMd(name);
    if (text === undefined)
      throw faultAt('invalid_context', path, `The context "${name}" cannot be read. ${OPERATORS_TO_SEE}`);
    return text;
  }

  async #plugin(tenant: Tenant, name: string, path: Path): Promise<Plugin> {
    if (!this.#operator.offers(tenant, 'plugins', name)) {
      throw faultAt('unknown_plugin', path, `There is no plugin "${name}". ${howToGet('plugins', name)}`);
    }
    const { plugin } = await this.#operator.plugin(name);
    if (!plugin) throw faultAt('invalid_plugin', path, `The plugin "${name}" was rejected. ${OPERATORS_TO_SEE}`);
    return plugin;
  }

  #serverEntries(tenant: Tenant, name: string, plugin: Plugin): Promise<ToolEntry[]> {
    return serverEntries(plugin, {
      name,
      dataFolder: join(this.#options.config.data_dir, 'plugins', name, pluginDataOwner(tenant.id)),
      onFailure: (server, error) => this.#operator.serverFailed(tenant, name, server, error),
    });
  }
}

/** Each name once, with the place where it first stands. */
function distinct(names: readonly string[], path: Path): [string, Path][] {
  return [...new Set(names)].map((name) => [name, [...path, names.indexOf(name)]]);
}

function howToGet(table: string, name: string): string {
  return `Have the operator add [${table}.${name}] and grant "${name}" among your tools.`;
}

function unknownSkill(name: string, path: Path): KeelsonError {
  const cure = `Upload it with PUT /skills/${name}, or have the operator grant its folder. GET /skills lists yours.`;
  return faultAt('unknown_skill', path, `There is no skill "${name}". ${cure}`);
}
