import { execFile } from 'node:child_process';
import { constants, existsSync } from 'node:fs';
import { cp, lstat } from 'node:fs/promises';
import { promisify } from 'node:util';
import type { SessionInfo } from '#core';
import { withWorkspace } from './lock.ts';
import { workspaceDirectory, type WorkspaceOwner } from './paths.ts';

const run = promisify(execFile);

export async function removeWorkspace(owner: WorkspaceOwner, session: SessionInfo): Promise<void> {
  if (!existsSync(workspaceDirectory(owner, session))) return;
  await withWorkspace(owner, { session }, removeTree);
}

/** Unlike Node's own functions, these cope with a tree that is deeper than the longest path. */
export async function removeTree(directory: string): Promise<void> {
  if (!existsSync(directory)) return;
  await run('chmod', ['-R', 'u+rwX', directory]);
  await run('rm', ['-rf', directory]);
}

export async function copyWorkspace(owner: WorkspaceOwner, origin: SessionInfo, fork: SessionInfo): Promise<void> {
  if (!existsSync(workspaceDirectory(owner, origin))) return;
  await withWorkspace(owner, { session: origin }, (source) =>
    withWorkspace(owner, { session: fork }, (target) =>
      cp(source, target, {
        recursive: true,
        verbatimSymlinks: true,
        mode: constants.COPYFILE_FICLONE,
        filter: isCopyable,
      }),
    ),
  );
}

/** A command may have left a pipe or a socket behind. */
async function isCopyable(path: string): Promise<boolean> {
  const stats = await lstat(path);
  return !stats.isFIFO() && !stats.isSocket();
}
