import type { Config } from '#platform/config/config';
import type { Logger } from '#platform/logger';
import type { Bus } from '#runtime/bus/bus';
import type { Runtime } from '#runtime/runtime';
import type { TaskQueue } from '#runtime/tasks/task-queue';
import type { Database } from '#store/database';
import type { Store } from '#store/store';
import type { Tenants } from '../tenants/tenants.ts';

export interface UpkeepParts {
  config: Config;
  logger: Logger;
  db: Database;
  store: Store;
  tenants: Tenants;
  runtime: Runtime;
  bus: Bus;
  queue: TaskQueue;
  workspaceRoot: string;
}
