import type { Meter, Tenant } from '#core';
import type { Config } from '#platform/config/config';
import type { Egress, EgressPools } from '#platform/egress';
import { type Logger, moduleLogger } from '#platform/logger';
import type { Budgets } from '#runtime/limits/budgets';
import type { SessionFiles } from '#runtime/session-files';
import type { Store, TenantStore } from '#store/store';
import type { CompilerParts } from '../compiler/position.ts';
import { ContextAssembly } from '../context/assembly.ts';
import { type Extension, operatorCodeOf } from '../extensions.ts';
import { ModelAssembly } from '../models/assembly.ts';
import type { Tenants } from '../tenants/tenants.ts';
import { ToolAssembly } from '../tools/assembly.ts';
import { Catalog } from './catalog.ts';
import { storeFor } from './shared-scope.ts';

interface Needs extends Pick<CompilerParts, 'delegate'> {
  config: Config;
  logger: Logger;
  extensions: Extension[];
  store: Store;
  tenants: Tenants;
  budgets: Budgets;
  egress: EgressPools;
}

interface AgentParts {
  catalog: Catalog;
  context: ContextAssembly;
  files: SessionFiles;
  models: ModelAssembly;
  workspaceRoot: string;
}

/** What turns a tenant's definitions into agents that can run. */
export function assembleAgents(opened: AsyncDisposableStack, needs: Needs): AgentParts {
  const { config, logger, extensions, store, tenants, budgets, egress, delegate } = needs;
  const services = (tenant: Tenant): TenantStore & { egress: Egress; meter: Meter } => ({
    ...storeFor(store, tenant),
    egress: egress.for(tenant),
    meter: (call) => budgets.admit(tenant.id, call),
  });
  const models = new ModelAssembly({ config, env: process.env, extensions, services });
  opened.defer(() => models.close());
  const tools = new ToolAssembly({ config, extensions, logger: moduleLogger(logger, 'tools'), services });
  opened.defer(() => tools.close());
  const context = new ContextAssembly({ config, logger: moduleLogger(logger, 'context'), services });
  opened.defer(() => context.close());
  const operator = operatorCodeOf(extensions);
  const { limits } = config;
  return {
    catalog: new Catalog(store, tenants, { context, services, operator, models, tools, limits, delegate }),
    context,
    files: {
      forget: async (session) => tools.forgetSession(await tenants.get(session.tenant), session),
      copy: async (origin, fork, asOf) => tools.copySession(await tenants.get(origin.tenant), origin, fork, asOf),
    },
    models,
    workspaceRoot: tools.workspaceRoot,
  };
}
