import { isFailure } from '#engine/child';
import type { RunRecord } from '#engine/run-record';
import type { SessionLog } from '#engine/session-log';
import type { Session } from '#store/session';
import { persist } from '../persistence.ts';
import { logTrouble } from '../ticker.ts';
import type { DriverServices } from './driver-services.ts';
import type { Writer } from './writer.ts';

/**
 * Puts a run's messages into long-term memory, if its agent asks for that. This comes before the commit that ends the run:
 * after a crash the run is taken over and comes here again, and an entry that memory already has is skipped.
 */
export async function indexRun(
  session: Session,
  run: RunRecord,
  log: SessionLog,
  writer: Writer,
  { catalog, store, logger }: DriverServices,
): Promise<void> {
  const index = async (): Promise<void> => {
    if (!(await catalog.pinned(session.tenant, session.appName, run.started.pins)).indexesMemory) return;
    const events = log.events.slice(run.started.seq - 1 - log.from);
    await writer.committed();
    await store.of(session.tenant).memory.add(session, events);
  };
  try {
    await persist(index, () => !writer.ended);
  } catch (err) {
    if (writer.ended) throw writer.ended;
    // An agent that no longer compiles has failed its run already.
    if (!isFailure(err)) logTrouble(logger, err, 'indexing a run failed');
  }
}
