import { processOf } from '#runtime/leases';
import { sessionOwner } from '#store/artifacts/artifact-store';
import type { Batches } from '#store/upkeep/batches';
import { type Holders, Remains } from '#store/upkeep/remains';
import { removeWorkspace } from '#tools/workspace/lifecycle';
import type { UpkeepParts } from './parts.ts';

/** Stops the runs and tasks of buried sessions, in whichever process, and takes back the jobs that have not begun. */
export async function dismiss(
  { bus, runtime, queue }: UpkeepParts,
  tenant: string,
  { tokens, tasks }: Holders,
): Promise<void> {
  for (const token of tokens) bus.send(processOf(token), { type: 'poke', token });
  runtime.tasks.stop(
    tenant,
    tasks.map(({ id }) => id),
  );
  if (tasks.length > 0) await queue.withdraw(tasks);
}

/** Removes the events and files of a tenant's buried sessions, or of one user's. */
export async function clearRemains(parts: UpkeepParts, batches: Batches, userId?: string): Promise<void> {
  const { store, tenants, workspaceRoot } = parts;
  const { tenant } = batches;
  const remains = new Remains(batches);
  for (let sessions; (sessions = await remains.next(userId)).length > 0;) {
    await dismiss(parts, tenant, await remains.buryStartedBy(sessions));
    const owner = { workspaceRoot, tenant: await tenants.get(tenant) };
    for (const session of sessions) await removeWorkspace(owner, session);
    await store.of(tenant).artifacts.forgetOwners(sessions.map(sessionOwner));
    await remains.clear(sessions);
  }
}
