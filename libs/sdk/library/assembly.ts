import { createLogger } from '#platform/logger';
import type { z } from 'zod';
import {
  type AgentDefinition,
  KeelsonError,
  type Knowledge,
  notFound,
  parseWith,
  type Secrets,
  type SecretRef,
  type SessionInfo,
  type Tenant,
} from '#core';
import { type Config, loadConfig, resolvePaths } from '#platform/config/config';
import { ConfigSchema } from '#platform/config/schema';
import { assertEgressRules, EgressPools } from '#platform/egress';
import type { CompiledAgent } from '#runtime/catalog';
import type { TenantServices } from '#tools/environment';
import { Compilation } from '../compiler/compilation.ts';
import type { CompilerParts } from '../compiler/position.ts';
import { ContextAssembly } from '../context/assembly.ts';
import { type Extension, loadExtensions, operatorCodeOf } from '../extensions.ts';
import { FreshCache } from '../fresh-cache.ts';
import { ModelAssembly, type TenantServices as ModelServices } from '../models/assembly.ts';
import { ToolAssembly } from '../tools/assembly.ts';
import type { Agent } from './parts.ts';
import { LIBRARY_TENANT, openStorage, type Storage, type StorageChoice } from './storage.ts';

/** An extension's fields offer what definitions refer to by name. */
export interface AssemblyOptions extends Extension {
  /** Default "memory". */
  storage?: StorageChoice;
  /** A server's config.toml. Default: KEELSON_CONFIG, if that is set. */
  configFile?: string;
  /** The tables of config.toml. Each replaces the file's. */
  config?: z.input<typeof ConfigSchema>;
  /** The values of `{ secret: name }`. */
  secrets?: Record<string, string>;
  /** What `knowledge` tools search. */
  knowledge?: Knowledge;
}

export interface Assembly {
  config: Config;
  storage: Storage;
  agent: (name: string) => Promise<CompiledAgent>;
  /** Removes what a session has outside the journal. */
  forget(session: SessionInfo): Promise<void>;
  close(): Promise<void>;
}

const NO_KNOWLEDGE: Knowledge = {
  search: () => Promise.reject(new KeelsonError('tool_error', 'This runner has no collections. Give it "knowledge".')),
};

/** MCP connections and SQL pools belong to the process, so only the last runner to close ends them. */
let openAssemblies = 0;

/** The server's compiler, models and tools, around one tenant that is granted everything. */
export async function assemble(
  root: Agent | AgentDefinition,
  options: AssemblyOptions,
  delegate: CompilerParts['delegate'],
): Promise<Assembly> {
  const {
    storage: choice = 'memory',
    configFile: _file,
    config: _config,
    secrets,
    knowledge = NO_KNOWLEDGE,
    ...own
  } = options;
  const config = configOf(options);
  assertEgressRules(config.egress.allow);
  const extensions = await loadExtensions(config.extensions, { ...own, agents: [root, ...(own.agents ?? [])] });
  const tenant: Tenant = {
    id: LIBRARY_TENANT,
    grants: { providers: ['*'], tools: ['*'], agents: ['*'], egress: config.egress.allow },
  };
  const logger = createLogger(options.config?.log_level ? config.log_level : 'warn', process.stderr);
  const egress = new EgressPools();
  const vault = secretsOf(secrets);
  const services = (): TenantServices & ModelServices => ({
    artifacts: storage.artifacts,
    memory: storage.memory,
    knowledge,
    secrets: vault,
    egress: egress.for(tenant),
    providers: { find: () => Promise.resolve(undefined) },
  });
  const models = new ModelAssembly({ config, env: process.env, extensions, services });
  const tools = new ToolAssembly({ config, extensions, logger, services });
  const context = new ContextAssembly({ config, logger });
  const operator = operatorCodeOf(extensions);
  const storage = await openStorage(choice, config);
  const parts: CompilerParts = { models, tools, context, services, operator, limits: config.limits, delegate };
  const compile = (name: string): Promise<CompiledAgent> => {
    const definition = operator.definitions.get(name);
    if (!definition) return Promise.reject(notFound('agent', name));
    return new Compilation({ tenant, name, definition, version: 0 }, () => Promise.resolve(undefined), parts).compile();
  };
  // Skills and AGENTS.md are read again when they change.
  const compiled = new FreshCache<CompiledAgent>(operator.definitions.size);
  openAssemblies++;
  return {
    config,
    storage,
    agent: (name) => compiled.get(name, () => compile(name)),
    async forget(session) {
      await tools.forgetSession(tenant, session);
      storage.memory.forget?.(session);
    },
    async close() {
      if (--openAssemblies === 0) await tools.close();
      await Promise.all([models.close(), egress.close(), context.close(), storage.close()]);
    },
  };
}

/** A config.toml that happens to be in the folder, or a PORT or DATABASE_URL, is more likely the application's than ours. */
function configOf({ config = {}, configFile = process.env.KEELSON_CONFIG }: AssemblyOptions): Config {
  const given = parseWith(
    ConfigSchema,
    { data_dir: process.env.KEELSON_DATA_DIR || undefined, ...config },
    'invalid_config',
  );
  resolvePaths(given, '.');
  if (!configFile) return given;
  const replaced = Object.entries(given).filter(([table]) => table in config);
  return { ...loadConfig({ file: configFile }).config, ...Object.fromEntries(replaced) };
}

/** What tools put here, such as OAuth tokens, is never written to a disk. */
function secretsOf(given: Record<string, string> = {}): Secrets {
  const values = new Map(Object.entries(given));
  const keyOf = ({ secret, scope }: SecretRef, userId: string): string => (scope ? `${secret}:${userId}` : secret);
  return {
    get: async (ref, userId) => values.get(keyOf(ref, userId)),
    put: async (ref, userId, value) => void values.set(keyOf(ref, userId), value),
    delete: async (ref, userId) => values.delete(keyOf(ref, userId)),
  };
}
