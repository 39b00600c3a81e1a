import type { Logger } from '#platform/logger';
import type { Store } from '#store/store';
import type { SystemStore } from '#store/system-store';
import type { SessionFiles } from './session-files.ts';
import { Ticker } from './ticker.ts';

export const JANITOR_INTERVAL_MS = 2000;

/** Long enough to look at a run by its id. */
const TEMPORARY_MS = 600_000;
const AT_ONCE = 500;

export function newJanitor(store: Store, system: SystemStore, files: SessionFiles, logger: Logger): Ticker {
  const tidy = async (): Promise<void> => {
    await deleteOldTemporarySessions(system, files);
    await store.titles.keep(JANITOR_INTERVAL_MS / 2);
  };
  return new Ticker('tidying sessions', tidy, logger);
}

async function deleteOldTemporarySessions(system: SystemStore, files: SessionFiles): Promise<void> {
  const before = Date.now() - TEMPORARY_MS;
  for (let count = AT_ONCE; count === AT_ONCE;) {
    const gone = await system.deleteTemporarySessions(before, AT_ONCE);
    for (const session of gone) if (session.mayHaveFiles) await files.forget(session);
    count = gone.length;
  }
}
