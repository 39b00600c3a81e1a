import { resolveKeys } from '#platform/local-keys';
import { announce } from '#platform/local-server';
import { startApi } from '../api/api.ts';
import type { StartRole } from '../process/run-process.ts';

/** The API, which this user's commands then find and use without being given its address or a key. */
export const startAnnouncedApi: StartRole = async (service, readiness) => {
  const { config, logger } = service;
  const api = await startApi(service, readiness);
  const describe = async (): Promise<{ url: string; adminKey: string }> => ({
    url: api.url!,
    adminKey: (await resolveKeys(config)).adminKey,
  });
  // A server with an external database may have no folder to write in, and serves all the same.
  const withdraw = await announce(config.data_dir, describe).catch((err: unknown) =>
    logger.debug({ err }, 'local commands will need KEELSON_URL and a key'),
  );
  return {
    ...api,
    async close() {
      await withdraw?.();
      await api.close();
    },
  };
};
