import type { Config } from '#platform/config/config';
import type { EgressPools } from '#platform/egress';
import type { Logger } from '#platform/logger';
import type { Runtime } from '#runtime/runtime';
import type { Store } from '#store/store';
import { WEBHOOK_KIND } from '#store/automation/webhooks';
import type { Catalog } from '../agents/catalog.ts';
import { Firings } from './firings.ts';
import { Schedules } from './schedules.ts';
import type { Tenants } from '../tenants/tenants.ts';
import { Webhooks } from './webhooks.ts';

interface AutomationParts {
  catalog: Catalog;
  config: Config;
  egress: EgressPools;
  logger: Logger;
  runtime: Runtime;
  store: Store;
  tenants: Tenants;
}

export interface Automation {
  schedules: Schedules;
  webhooks: Webhooks;
}

/** Every process fires schedules and delivers webhooks, whatever its roles. */
export function assembleAutomation(parts: AutomationParts): Automation {
  const { catalog, config, egress, logger, runtime, store, tenants } = parts;
  const firings = new Firings(store, runtime, logger);
  const webhooks = new Webhooks({ egress, runtime, store, tenants, config: config.automation });
  runtime.scheduler.serve((tenant, id) => firings.byTick(tenant, id));
  runtime.outbox.serve(WEBHOOK_KIND, (entry) => webhooks.notices(entry));
  return { schedules: new Schedules(store, catalog, firings, config.automation), webhooks };
}
