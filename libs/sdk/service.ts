import type { Cipher } from '#platform/cipher';
import type { Config } from '#platform/config/config';
import { EgressPools } from '#platform/egress';
import { resolveKeys } from '#platform/local-keys';
import { type Logger, moduleLogger } from '#platform/logger';
import { FAREWELL_KIND } from '#protocols/a2a/farewell';
import type { Bus } from '#runtime/bus/bus';
import { Budgets } from '#runtime/limits/budgets';
import { Outbox } from '#runtime/outbox';
import { Runtime } from '#runtime/runtime';
import { Scheduler } from '#runtime/scheduler';
import { runAgentTask } from '#runtime/tasks/agent-task';
import type { TaskQueue } from '#runtime/tasks/task-queue';
import { DueSchedules } from '#store/automation/schedules';
import { readBacklog } from '#store/backlog';
import { OutboxStore } from '#store/outbox';
import type { Store } from '#store/store';
import { Ledger } from '#store/tenants/ledger';
import { farewellCourier } from './a2a/farewells.ts';
import { Agents } from './agents/agents.ts';
import { assembleAgents } from './agents/assembly.ts';
import type { Catalog } from './agents/catalog.ts';
import { assembleAutomation, type Automation } from './automation/assembly.ts';
import type { ContextAssembly } from './context/assembly.ts';
import { KnowledgeService } from './context/knowledge.ts';
import { MemoryService } from './context/memory.ts';
import { Skills } from './context/skills.ts';
import { loadExtensions } from './extensions.ts';
import { assembleIdentity, type IdentityParts } from './identity/assembly.ts';
import { Links } from './identity/links.ts';
import { openMessaging } from './messaging.ts';
import type { ModelAssembly } from './models/assembly.ts';
import { Scraper } from './observability/scraper.ts';
import { startTracing } from './observability/tracing-setup.ts';
import { openStorage } from './storage.ts';
import { Providers } from './tenants/providers.ts';
import { Secrets } from './tenants/secrets.ts';
import { Tenants } from './tenants/tenants.ts';
import { UsageReports } from './tenants/usage-reports.ts';
import { SignIns } from './tools/sign-ins.ts';
import { Exports } from './upkeep/exports.ts';
import { Upkeep } from './upkeep/upkeep.ts';

/** The instances that the API and the worker are given, each under its class. */
interface Parts extends IdentityParts, Automation {
  agents: Agents;
  bus: Bus;
  catalog: Catalog;
  cipher: Cipher;
  context: ContextAssembly;
  egress: EgressPools;
  exports: Exports;
  knowledge: KnowledgeService;
  links: Links;
  memory: MemoryService;
  models: ModelAssembly;
  providers: Providers;
  queue: TaskQueue;
  runtime: Runtime;
  scraper: Scraper;
  secrets: Secrets;
  signIns: SignIns;
  skills: Skills;
  store: Store;
  tenants: Tenants;
  upkeep: Upkeep;
  usage: UsageReports;
}

/** The libraries, assembled. The API and the worker are thin layers on this. */
export interface Service extends Parts {
  config: Config;
  logger: Logger;
  /** Each fails while its part is down. */
  probes: Record<string, () => Promise<void>>;
  close: () => Promise<void>;
}

/** Each layer is built on those before it, and they close in the opposite order, also if a later one fails to open. */
export async function openService(config: Config, logger: Logger, mayMigrate: boolean): Promise<Service> {
  await using opened = new AsyncDisposableStack();
  const leaseSeconds = config.runtime.lease_seconds;
  const [keys, extensions] = await Promise.all([resolveKeys(config), loadExtensions(config.extensions)]);
  // First, so that it is the last to close and flushes the spans of everything else.
  opened.adopt(await startTracing(config, extensions, logger), (stop) => stop?.());

  const storage = await openStorage(opened, { config, logger, keys, mayMigrate });
  const { db, cipher, store, system } = storage;
  const tenants = new Tenants(system, config.egress.allow);
  const budgets = new Budgets(new Ledger(db, leaseSeconds), tenants, logger);
  const egress = opened.adopt(new EgressPools(), (pools) => pools.close());
  const base = { config, logger, db, cipher, store, tenants, budgets, egress };

  const { catalog, context, files, models, workspaceRoot } = assembleAgents(opened, {
    ...base,
    extensions,
    // The one way back up: an agent that is called as a task is a run of its own.
    delegate: (...call) => runAgentTask(runtime, ...call),
  });

  const { bus, queue, scheduleQueue, probes } = await openMessaging(opened, config, logger, storage);
  const runtime: Runtime = new Runtime({
    ...base,
    databaseUrl: storage.location.url,
    system,
    catalog,
    files,
    bus,
    queue,
    scheduler: new Scheduler({ due: new DueSchedules(db), queue: scheduleQueue, leaseSeconds, logger }),
    outbox: new Outbox(new OutboxStore(db), system, config.outbox, leaseSeconds, moduleLogger(logger, 'outbox')),
    logger: moduleLogger(logger, 'runtime'),
  });
  runtime.outbox.serve(FAREWELL_KIND, farewellCourier({ egress, runs: runtime.runs, store, tenants }));

  const running = { ...base, catalog, runtime, bus, queue, workspaceRoot };
  const upkeep = opened.adopt(new Upkeep(running), (chores) => chores.close());
  const identity = assembleIdentity({ ...base, adminKey: keys.adminKey });
  const parts: Parts = {
    ...identity,
    ...assembleAutomation(running),
    agents: new Agents(store, catalog),
    bus,
    catalog,
    cipher,
    context,
    egress,
    exports: new Exports(running),
    knowledge: new KnowledgeService(store),
    links: new Links(cipher, store, identity.credentials, tenants, runtime.throttle, config),
    memory: new MemoryService(store, runtime.sessions),
    models,
    providers: new Providers(store, catalog),
    queue,
    runtime,
    scraper: new Scraper({ admin: keys.adminKey, metrics: config.observability.metrics_key }, () => readBacklog(db)),
    secrets: new Secrets(store, catalog),
    signIns: new SignIns(tenants, store, egress),
    skills: new Skills(store, context, tenants, catalog, config.limits),
    store,
    tenants,
    upkeep,
    usage: new UsageReports(store, tenants, budgets),
  };
  await bus.start();

  const kept = opened.move();
  return {
    ...parts,
    config,
    logger,
    probes: { postgres: () => system.ping(), ...probes },
    close: () => kept.disposeAsync(),
  };
}
