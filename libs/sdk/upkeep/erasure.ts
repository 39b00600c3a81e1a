import type { Batches } from '#store/upkeep/batches';
import { SubjectRows } from '#store/upkeep/subject-rows';
import { recordName } from '#tools/mcp/records';
import { removeTree } from '#tools/workspace/lifecycle';
import { glob } from 'node:fs/promises';
import { join } from 'node:path';
import { pluginDataOwner } from '../context/plugin-data.ts';
import { clearRemains, dismiss } from './clearing.ts';
import type { UpkeepParts } from './parts.ts';

/** One pass over all that a user or a tenant has. It can be cut short anywhere, and done again. */
export async function erase(parts: UpkeepParts, batches: Batches, userId: string | undefined): Promise<void> {
  const { tenant } = batches;
  const { artifacts } = parts.store.of(tenant);
  const rows = new SubjectRows(batches, userId);
  await dismiss(parts, tenant, await rows.buryLiveSessions());
  await rows.purgeMemories();
  for (let holders; (holders = await rows.burySessions());) await dismiss(parts, tenant, holders);
  await clearRemains(parts, batches, userId);
  for (let owners; (owners = await rows.artifactOwners()).length > 0;) await artifacts.forgetOwners(owners);
  if (userId) await dropSignIns(parts, tenant, rows, userId);
  else await removeFolders(parts, tenant, rows);
  // Only now, since the rows are what says where the bytes are.
  await artifacts.blobs.collect();
  await rows.purgeAll();
  parts.bus.broadcast({ type: 'erased', tenant, userId });
}

/** A sign-in that is under way is kept under its link's digest, and names its user only inside. */
async function dropSignIns({ store }: UpkeepParts, tenant: string, rows: SubjectRows, userId: string): Promise<void> {
  const { secrets } = store.of(tenant);
  for (const slot of await rows.ownersOfSecret(recordName('sign-in'))) {
    const pending = (await import('#tools/mcp/sign-in')).pendingAt(secrets, slot);
    if ((await pending.read())?.grant.owner === userId) await pending.write(undefined);
  }
}

async function removeFolders({ config, workspaceRoot }: UpkeepParts, tenant: string, rows: SubjectRows): Promise<void> {
  await rows.giveUpUploads();
  const cwd = join(config.data_dir, 'plugins');
  for await (const folder of glob(`*/${pluginDataOwner(tenant)}`, { cwd })) await removeTree(join(cwd, folder));
  if (await rows.hasNamesake()) return;
  for (const root of [workspaceRoot, config.artifacts.directory]) if (root) await removeTree(join(root, tenant));
}
