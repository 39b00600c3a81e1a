import { hasCode, KeelsonError } from '#core';
import type { Config } from '#platform/config/config';
import { assertCanListen, assertMigrated, migrate } from '#store/postgres/migrate';
import { migrateQueue } from '#store/postgres/queue-schema';

export interface DatabaseLocation {
  url: string;
  /** Past a pooler, for what needs a connection of its own. */
  directUrl: string;
  stop(): Promise<void>;
}

/** The configured database, or else the embedded one, started. */
export async function locateDatabase({ database, data_dir: dataDir }: Config): Promise<DatabaseLocation> {
  if (database.url)
    return { url: database.url, directUrl: database.direct_url ?? database.url, stop: () => Promise.resolve() };
  const embedded = await (await import('#store/embedded/postgres')).startEmbeddedPostgres(dataDir);
  return { url: embedded.url, directUrl: embedded.url, stop: () => embedded.stop() };
}

/** Returns the migrations that it applied. */
export async function prepareDatabase(
  { url, directUrl }: DatabaseLocation,
  config: Config,
  mayMigrate: boolean,
): Promise<string[]> {
  const carriesMessages = !config.redis.url;
  if (carriesMessages && config.database.url) await assertCanListen(directUrl);
  const applied = mayMigrate ? await migrate(directUrl) : await assertMigrated(directUrl).then(() => []);
  if (mayMigrate && carriesMessages) await migrateQueue(directUrl);
  if (url !== directUrl) await assertMigrated(url).catch(blameAddresses);
  return applied;
}

function blameAddresses(error: unknown): never {
  if (!hasCode(error, 'database_behind')) throw error;
  throw new KeelsonError(
    'database_differs',
    '[database] url and direct_url lead to different databases. Point both at the same one.',
  );
}
