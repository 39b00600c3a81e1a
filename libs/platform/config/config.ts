import { dirname } from 'node:path';
import type { z } from 'zod';
import { formatPath, KeelsonError, leafIssues, ProviderKind } from '#core';
import { problemOf } from '../typed-file.ts';
import { configFileOf, DEFAULT_FILE, resolvePath } from './config-place.ts';
import { type Environment, isTable, readConfigFile, type Table } from './file.ts';
import { ConfigSchema, VARIABLES } from './schema.ts';
import { nearestKey } from './settings.ts';

export type Config = z.infer<typeof ConfigSchema>;

export interface ConfigSources {
  file?: string | undefined;
  flags?: { host?: string | undefined; port?: number | string | undefined; graceSeconds?: number };
  env?: Environment;
  /** Reads only these top-level keys, so that the variables of the others need not be set. */
  only?: readonly (keyof Config)[];
}

/** Flags win over the file, the file over the environment. `notices` are for the log: they name values, never show them. */
export function loadConfig({ file, flags = {}, env = process.env, only }: ConfigSources = {}): {
  config: Config;
  notices: string[];
} {
  const path = configFileOf({ file, env });
  const settings = path === undefined ? {} : readConfigFile(path, env, only);
  const flagged: Table = { 'server.host': flags.host, 'server.port': flags.port };
  /** What to call a setting that did not come from the file. */
  const sources = new Map<string, string>();
  /** A variable, and the setting that hides it. */
  const hidden: [string, string][] = [];

  for (const [name, variable] of Object.entries(VARIABLES)) {
    if (only && !only.some((kept) => name.split('.')[0] === kept)) continue;
    const [table, key] = slotOf(settings, name);
    // Compose files and CI systems pass a variable that nobody set as an empty one.
    const fromEnv = env[variable] || undefined;
    if (flagged[name] !== undefined) {
      table[key] = flagged[name];
      sources.set(name, `--${key}`);
    } else if (fromEnv !== undefined && table[key] === undefined) {
      table[key] = fromEnv;
      sources.set(name, variable);
    } else if (fromEnv !== undefined && fromEnv !== String(table[key])) {
      hidden.push([variable, name]);
    }
  }

  const result = ConfigSchema.safeParse(settings, { reportInput: true });
  if (!result.success) {
    const nameOf = (name: string): string => sources.get(name) ?? `${path}: ${name}`;
    const faults = leafIssues(result.error.issues).flatMap((issue) => describeIssue(issue, nameOf));
    throw new KeelsonError('invalid_config', faults.join('\n'));
  }

  const config = result.data;
  config.runtime.shutdown_grace_seconds = flags.graceSeconds ?? config.runtime.shutdown_grace_seconds;
  if (sources.has('data_dir')) config.data_dir = resolvePath('.', config.data_dir);
  resolvePaths(config, dirname(path ?? DEFAULT_FILE));
  hidden.push(...hiddenProviderKeys(config, env));
  return { config, notices: hidden.map(([variable, name]) => `${variable} is ignored, because ${path} sets ${name}.`) };
}

/** A provider that is named after its kind would read that kind's variable, such as OPENAI_API_KEY. */
function hiddenProviderKeys({ model, providers }: Config, env: Environment): [string, string][] {
  const keys = [
    { name: 'model.api_key', provider: model.provider, key: model.api_key },
    ...Object.entries(providers).map(([provider, { api_key: key }]) => ({
      name: `providers.${provider}.api_key`,
      provider,
      key,
    })),
  ];
  return keys.flatMap(({ name, provider, key }): [string, string][] => {
    const variable = `${provider?.toUpperCase()}_API_KEY`;
    return ProviderKind.safeParse(provider).success && key && env[variable] && env[variable] !== key
      ? [[variable, name]]
      : [];
  });
}

export function resolvePaths(config: Config, folder: string): void {
  const { workspace, artifacts, shell, mcp, skills, context, plugins } = config;
  config.data_dir = resolvePath(folder, config.data_dir);
  config.extensions = config.extensions.map((extension) => resolvePath(folder, extension));
  if (workspace.root) workspace.root = resolvePath(folder, workspace.root);
  if (artifacts.directory) artifacts.directory = resolvePath(folder, artifacts.directory);
  if (shell.bubblewrap.includes('/')) shell.bubblewrap = resolvePath(folder, shell.bubblewrap);
  for (const source of [skills, context, plugins].flatMap((table) => Object.values(table))) {
    source.path = resolvePath(folder, source.path);
  }
  for (const source of Object.values(context)) source.root &&= resolvePath(folder, source.root);
  for (const server of Object.values(mcp.servers)) {
    if (server.cwd) server.cwd = resolvePath(folder, server.cwd);
    if (server.command.includes('/')) server.command = resolvePath(server.cwd ?? folder, server.command);
  }
}

/** The table that holds a setting, and its key there. A table of the wrong type is left for the schema to report. */
function slotOf(settings: Table, name: string): [Table, string] {
  const [first = name, key] = name.split('.');
  if (key === undefined) return [settings, first];
  const table = (settings[first] ??= {});
  return [isTable(table) ? table : {}, key];
}

function describeIssue(issue: z.core.$ZodIssue, nameOf: (name: string) => string): string[] {
  if (issue.code !== 'unrecognized_keys') return [`${nameOf(formatPath(issue.path))}: ${problemOf(issue)}`];
  return issue.keys.map((key) => {
    const path = [...issue.path, key];
    return `${nameOf(formatPath(path))}: Unknown key. The nearest known one is ${nearestKey(path)}.`;
  });
}
