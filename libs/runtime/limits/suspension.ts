import { hasCode, KeelsonError } from '#core';
import type { TenantRecord } from '#core/api/tenants';
import type { Store } from '#store/store';
import type { Runs } from '../runs.ts';
import type { Tasks } from '../tasks/tasks.ts';

/** Its records are at most a second old. */
export interface TenantSource {
  get(id: string): Promise<TenantRecord>;
}

export function assertActive({ id, suspended }: Pick<TenantRecord, 'id' | 'suspended'>): void {
  if (suspended)
    throw new KeelsonError('tenant_suspended', `The tenant "${id}" is suspended. Ask the operator to resume it.`);
}

const STOPPED_AT_ONCE = 8;

/** Cancels a tenant's runs and tasks, wherever they execute. Runs that wait for a person stay, and so does all data. */
export async function stopWork(
  tenant: string,
  store: Store,
  { runs, tasks }: { runs: Runs; tasks: Tasks },
): Promise<void> {
  const { work } = store.of(tenant);
  const stops = [
    ...(await work.sessions()).map((session) => (): Promise<unknown> => runs.cancelIn(session)),
    ...(await work.tasks()).map(
      ({ session, id }) =>
        (): Promise<unknown> =>
          tasks.cancel(session, id),
    ),
  ].values();
  const stopEach = async (): Promise<void> => {
    for (const stop of stops) {
      await stop().catch((error: unknown) => {
        if (!hasCode(error, 'not_found')) throw error;
      });
    }
  };
  await Promise.all(Array.from({ length: STOPPED_AT_ONCE }, stopEach));
}
