import { join } from 'node:path';
import type { AgentEntry, LlmDefinition, Model, Path, SessionInfo, Tenant, Tool, ToolEntry, Toolset } from '#core';
import type { Config } from '#platform/config/config';
import type { Logger } from '#platform/logger';
import { LargeResults } from '#tools/artifacts/large-results';
import { clientTool } from '#tools/asking-tools';
import { ToolCatalog } from '#tools/builtin/catalog';
import { faultWithin } from '#tools/entry-fault';
import type { TenantServices, ToolEnvironment } from '#tools/environment';
import { assertSettable } from '#tools/headers';
import { httpTool } from '#tools/http-tool';
import { knowledgeTool } from '#tools/knowledge/knowledge-tool';
import { closeMcpConnections } from '#tools/mcp/connections';
import { CompiledPolicy } from '#tools/permissions/policy';
import { closeSqlPools } from '#tools/sql/postgres-pools';
import { assertDistinctNames, combineEntries, type OpenedEntry } from '#tools/toolset';
import { copyWorkspace, removeWorkspace } from '#tools/workspace/lifecycle';

const REMOTE = ['http', 'openapi', 'sql', 'mcp'];

export interface ToolExtension {
  tools?: Tool[];
}

export interface ToolAssemblyOptions {
  config: Config;
  extensions: ToolExtension[];
  logger: Logger;
  services: (tenant: Tenant) => TenantServices;
}

export interface ToolsetOptions {
  /** Of the definition, for faults. */
  path: Path;
  model: Model;
  saving: boolean;
  /** Tools that come with the agent's other settings, such as its skills and hand-offs. */
  extra?: readonly Tool[];
  /** The results go to the state and not to a model, so none is clipped. */
  keepsWhole?: boolean;
  agentTool(entry: AgentEntry, path: Path): Promise<Tool>;
  /** May note an entry's fault and go on, in place of throwing it. */
  attempt?: <Result>(work: () => Promise<Result>) => Promise<Result | undefined>;
}

/** Turns the `tools` of definitions into toolsets, and owns what tools keep for a session. */
export class ToolAssembly {
  readonly #options: ToolAssemblyOptions;
  readonly #catalog: ToolCatalog;
  readonly #operatorPolicy: CompiledPolicy;
  readonly workspaceRoot: string;

  constructor(options: ToolAssemblyOptions) {
    const { config, extensions } = options;
    this.#options = options;
    this.#catalog = new ToolCatalog(extensions.flatMap(({ tools = [] }) => tools));
    this.#operatorPolicy = new CompiledPolicy('operator', config.permissions);
    this.workspaceRoot = config.workspace.root ?? join(config.data_dir, 'workspaces');
  }

  async toolsetFor(
    tenant: Tenant,
    definition: Pick<LlmDefinition, 'tools' | 'permissions'>,
    options: ToolsetOptions,
  ): Promise<Toolset> {
    const { config, services, logger } = this.#options;
    const environment: ToolEnvironment = {
      ...services(tenant),
      tenant,
      config,
      workspaceRoot: this.workspaceRoot,
      model: () => Promise.resolve(options.model),
    };
    const entries: OpenedEntry[] = [];
    for (const [i, entry] of (definition.tools ?? []).entries()) {
      const open = (): Promise<OpenedEntry> => this.#open(entry, [...options.path, 'tools', i], environment, options);
      const opened = await (options.attempt ? options.attempt(open) : open());
      if (opened) entries.push(options.keepsWhole ? { ...opened, hasSmallResults: true } : opened);
    }
    if (options.extra?.length) {
      entries.push({ path: [...options.path, 'tools'], options: {}, tools: options.extra, hasSmallResults: true });
    }
    if (options.saving) await assertDistinctNames(entries);
    return combineEntries(entries, {
      artifacts: environment.artifacts,
      tenantId: tenant.id,
      operator: this.#operatorPolicy,
      agent: new CompiledPolicy('agent', definition.permissions),
      largeResults: new LargeResults(environment, (err) =>
        logger.warn({ err, tenant: tenant.id }, 'An oversized tool result could not be kept'),
      ),
    });
  }

  /** Removes the workspace and the artifacts of a session. Its user's `user:` artifacts stay. */
  async forgetSession(tenant: Tenant, session: SessionInfo): Promise<void> {
    await removeWorkspace({ workspaceRoot: this.workspaceRoot, tenant }, session);
    await this.#options.services(tenant).artifacts.forget(session);
  }

  /** Gives a fork the artifacts that its origin had at `asOf` (unix seconds), and its workspace as it is now. */
  async copySession(tenant: Tenant, origin: SessionInfo, fork: SessionInfo, asOf?: number): Promise<void> {
    await this.#options.services(tenant).artifacts.copy(origin, fork, asOf);
    await copyWorkspace({ workspaceRoot: this.workspaceRoot, tenant }, origin, fork);
  }

  async close(): Promise<void> {
    closeSqlPools();
    await closeMcpConnections();
  }

  async #open(
    given: ToolEntry,
    path: Path,
    environment: ToolEnvironment,
    options: ToolsetOptions,
  ): Promise<OpenedEntry> {
    const entry = typeof given === 'string' ? { type: 'builtin' as const, name: given } : given;
    if (entry.type === 'agent') {
      return { path, options: entry, tools: [await options.agentTool(entry, path)], hasSmallResults: true };
    }
    try {
      if ('headers' in entry) assertSettable(entry.headers);
      const opened = await this.#openSource(entry, environment, options.saving);
      return { path, options: entry, hasSmallResults: false, isRemote: REMOTE.includes(entry.type), ...opened };
    } catch (error) {
      throw faultWithin(path, error);
    }
  }

  async #openSource(
    entry: Exclude<ToolEntry, string | AgentEntry>,
    environment: ToolEnvironment,
    saving: boolean,
  ): Promise<Pick<OpenedEntry, 'tools'> & Partial<OpenedEntry>> {
    switch (entry.type) {
      case 'builtin':
        return {
          tools: this.#catalog.open(entry, environment),
          hasSmallResults: this.#catalog.hasSmallResults(entry.name),
        };
      case 'http':
        return { tools: [httpTool(entry, environment)] };
      case 'client':
        return { tools: [clientTool(entry)] };
      case 'knowledge':
        return { tools: [knowledgeTool(entry, environment)] };
      case 'openapi':
        return { tools: await (await import('#tools/openapi/source')).openOpenApi(entry, environment, saving) };
      case 'sql':
        return { tools: await (await import('#tools/sql/source')).openSql(entry, environment) };
      case 'mcp': {
        const { mcpSourceOptions, openMcp } = await import('#tools/mcp/source');
        return { tools: openMcp(entry, environment), options: mcpSourceOptions(entry) };
      }
    }
  }
}
