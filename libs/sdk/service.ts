import { type Meter, type Tenant } from '#core';
import type { Cipher } from '#platform/cipher';
import type { Config } from '#platform/config/config';
import { EgressPools } from '#platform/egress';
import { resolveKeys } from '#platform/local-keys';
import { type Logger, moduleLogger } from '#platform/logger';
import { FAREWELL_KIND } from '#protocols/a2a/farewell';
import { Bus, type Transport } from '#runtime/bus/bus';
import { Budgets } from '#runtime/limits/budgets';
import { Outbox } from '#runtime/outbox';
import { Runtime } from '#runtime/runtime';
import { Scheduler } from '#runtime/scheduler';
import { runAgentTask } from '#runtime/tasks/agent-task';
import { TaskQueue } from '#runtime/tasks/task-queue';
import { readBacklog } from '#store/backlog';
import { Database } from '#store/database';
import { Ledger } from '#store/tenants/ledger';
import { Notifications } from '#store/postgres/notifications';
import { OutboxStore } from '#store/outbox';
import { DueSchedules } from '#store/automation/schedules';
import { Store, type TenantStore } from '#store/store';
import { SystemStore } from '#store/system-store';
import { randomBytes } from 'node:crypto';
import { farewellCourier } from './a2a/farewells.ts';
import { Agents } from './agents/agents.ts';
import { assembleAutomation, type Automation } from './automation/assembly.ts';
import { Catalog } from './agents/catalog.ts';
import { ContextAssembly } from './context/assembly.ts';
import { locateDatabase, prepareDatabase } from './database-setup.ts';
import { loadExtensions, operatorCodeOf } from './extensions.ts';
import { KeyRing } from './secret-keys/key-ring.ts';
import { assembleIdentity, type IdentityParts } from './identity/assembly.ts';
import { MemoryService } from './context/memory.ts';
import { ModelAssembly } from './models/assembly.ts';
import { Scraper } from './observability/scraper.ts';
import { startTracing } from './observability/tracing-setup.ts';
import { storeFor } from './agents/shared-scope.ts';
import { Tenants } from './tenants/tenants.ts';
import { ToolAssembly } from './tools/assembly.ts';
import { Exports } from './upkeep/exports.ts';
import { Upkeep } from './upkeep/upkeep.ts';
import { UsageReports } from './tenants/usage-reports.ts';

/** The libraries, assembled. The API and the worker are thin layers on this. */
export interface Service extends IdentityParts {
  config: Config;
  logger: Logger;
  cipher: Cipher;
  store: Store;
  tenants: Tenants;
  catalog: Catalog;
  agents: Agents;
  automation: Automation;
  memory: MemoryService;
  usage: UsageReports;
  upkeep: Upkeep;
  exports: Exports;
  models: ModelAssembly;
  context: ContextAssembly;
  egress: EgressPools;
  runtime: Runtime;
  queue: TaskQueue;
  bus: Bus;
  scraper: Scraper;
  /** Each fails while its part is down. */
  probes: Record<string, () => Promise<void>>;
  close(): Promise<void>;
}

export async function openService(config: Config, logger: Logger, mayMigrate: boolean): Promise<Service> {
  await using opened = new AsyncDisposableStack();
  const [keys, extensions] = await Promise.all([resolveKeys(config), loadExtensions(config.extensions)]);
  const { adminKey } = keys;
  // First, so that it is the last to close and flushes the spans of everything else.
  opened.adopt(await startTracing(config, extensions, logger), (stop) => stop?.());
  const location = opened.adopt(await locateDatabase(config), (database) => database.stop());
  for (const migration of await prepareDatabase(location, config, mayMigrate)) logger.debug({ migration }, 'migrated');

  const db = opened.adopt(new Database(location.url, config.database.pool_size), close);
  const system = new SystemStore(db);
  const { cipher } = opened.adopt(await KeyRing.open(db, keys, config.runtime.lease_seconds, logger), close);
  const deployment = await system.settle('deployment', randomBytes(6).toString('hex'));
  const store = new Store(db, cipher, config.artifacts, config.runtime.lease_seconds);
  const tenants = new Tenants(system, config.egress.allow);
  const budgets = new Budgets(new Ledger(db, config.runtime.lease_seconds), tenants, logger);

  const egress = opened.adopt(new EgressPools(), close);
  const services = (tenant: Tenant): TenantStore & { egress: ReturnType<EgressPools['for']>; meter: Meter } => ({
    ...storeFor(store, tenant),
    egress: egress.for(tenant),
    meter: (call) => budgets.admit(tenant.id, call),
  });
  const models = opened.adopt(new ModelAssembly({ config, env: process.env, extensions, services }), close);
  const tools = opened.adopt(
    new ToolAssembly({ config, extensions, logger: moduleLogger(logger, 'tools'), services }),
    close,
  );
  const context = opened.adopt(
    new ContextAssembly({ config, logger: moduleLogger(logger, 'context'), services }),
    close,
  );
  const catalog = new Catalog(store, tenants, {
    context,
    services,
    operator: operatorCodeOf(extensions),
    models,
    tools,
    limits: config.limits,
    delegate: (...call) => runAgentTask(runtime, ...call),
  });

  const redisUrl = config.redis.url;
  const redis =
    redisUrl === undefined ? undefined : new (await import('#runtime/bus/redis-transport')).RedisTransport(redisUrl);
  const transport: Transport = redis ?? new Notifications(location.directUrl);
  const bus = opened.adopt(new Bus(transport, deployment, moduleLogger(logger, 'bus')), close);
  const queue = opened.adopt(
    new TaskQueue(
      redisUrl ? { redisUrl, prefix: `keelson-${deployment}` } : { databaseUrl: location.directUrl },
      moduleLogger(logger, 'queue'),
    ),
    close,
  );
  const runtime: Runtime = new Runtime({
    config,
    databaseUrl: location.url,
    store,
    system,
    catalog,
    tenants,
    budgets,
    bus,
    queue,
    scheduler: new Scheduler({
      due: new DueSchedules(db),
      queue: opened.adopt(new TaskQueue(queue.location, logger, 'schedules'), close),
      leaseSeconds: config.runtime.lease_seconds,
      logger,
    }),
    outbox: new Outbox(
      new OutboxStore(db),
      config.outbox,
      config.runtime.lease_seconds,
      moduleLogger(logger, 'outbox'),
    ),
    logger: moduleLogger(logger, 'runtime'),
    files: {
      forget: async (session) => tools.forgetSession(await tenants.get(session.tenant), session),
      copy: async (origin, fork, asOf) => tools.copySession(await tenants.get(origin.tenant), origin, fork, asOf),
    },
  });
  runtime.outbox.serve(FAREWELL_KIND, farewellCourier({ egress, runs: runtime.runs, store, tenants }));
  const upkeepParts = { config, logger, db, store, tenants, runtime, bus, queue, workspaceRoot: tools.workspaceRoot };
  const upkeep = opened.adopt(new Upkeep(upkeepParts), close);
  await bus.start();

  const kept = opened.move();
  return {
    config,
    logger,
    cipher,
    store,
    tenants,
    ...assembleIdentity({ config, logger, db, cipher, adminKey, tenants, egress }),
    catalog,
    agents: new Agents(store, catalog),
    automation: assembleAutomation({ catalog, config, egress, logger, runtime, store, tenants }),
    memory: new MemoryService(store, runtime.sessions),
    upkeep,
    exports: new Exports(upkeepParts),
    usage: new UsageReports(store, tenants, budgets),
    models,
    context,
    egress,
    runtime,
    queue,
    bus,
    scraper: new Scraper({ admin: adminKey, metrics: config.observability.metrics_key }, () => readBacklog(db)),
    probes: { postgres: () => system.ping(), ...(redis && { redis: () => redis.ping() }) },
    close: () => kept.disposeAsync(),
  };
}

function close(part: { close(): Promise<void> }): Promise<void> {
  return part.close();
}
