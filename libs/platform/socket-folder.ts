import { mkdtemp, rm, symlink } from 'node:fs/promises';
import { join } from 'node:path';

/** A socket's path has at most 103 bytes on macOS, and its name, such as "/.s.PGSQL.5432", takes 14 of them. */
const LONGEST_SOCKET_FOLDER = 89;

/** A path to the folder under which a Unix socket in it can be reached. */
export async function shortPathTo(folder: string): Promise<{ path: string; remove?: () => Promise<void> }> {
  if (Buffer.byteLength(folder) <= LONGEST_SOCKET_FOLDER) return { path: folder };
  // Not TMPDIR, which may be long itself. The name is random and the folder private, and it holds only the link.
  const parent = await mkdtemp('/tmp/keelson-');
  const path = join(parent, 'socket');
  await symlink(folder, path);
  return { path, remove: () => rm(parent, { recursive: true, force: true }) };
}
