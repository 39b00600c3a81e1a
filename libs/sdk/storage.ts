import type { Cipher } from '#platform/cipher';
import type { Config } from '#platform/config/config';
import type { Keys } from '#platform/local-keys';
import type { Logger } from '#platform/logger';
import { Database } from '#store/database';
import { Store } from '#store/store';
import { SystemStore } from '#store/system-store';
import { randomBytes } from 'node:crypto';
import { type DatabaseLocation, locateDatabase, prepareDatabase } from './database-setup.ts';
import { KeyRing } from './secret-keys/key-ring.ts';

export interface Storage {
  location: DatabaseLocation;
  db: Database;
  cipher: Cipher;
  store: Store;
  system: SystemStore;
  /** Names this database's installation, so that several can share one Redis. */
  deployment: string;
}

interface Needs {
  config: Config;
  logger: Logger;
  keys: Keys;
  mayMigrate: boolean;
}

export async function openStorage(
  opened: AsyncDisposableStack,
  { config, logger, keys, mayMigrate }: Needs,
): Promise<Storage> {
  const leaseSeconds = config.runtime.lease_seconds;
  const location = opened.adopt(await locateDatabase(config), (database) => database.stop());
  for (const migration of await prepareDatabase(location, config, mayMigrate)) logger.debug({ migration }, 'migrated');
  const db = opened.adopt(new Database(location.url, config.database.pool_size), (pool) => pool.close());
  const { cipher } = opened.adopt(await KeyRing.open(db, keys, leaseSeconds, logger), (ring) => ring.close());
  const system = new SystemStore(db);
  const deployment = await system.settle('deployment', randomBytes(6).toString('hex'));
  return { location, db, cipher, system, deployment, store: new Store(db, cipher, config.artifacts, leaseSeconds) };
}
