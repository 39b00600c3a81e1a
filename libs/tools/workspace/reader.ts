import { constants, existsSync } from 'node:fs';
import { type FileHandle, open, readlink, realpath } from 'node:fs/promises';
import type { SessionInfo } from '#core';
import { withWorkspace } from './lock.ts';
import { workspaceDirectory, type WorkspaceOwner } from './paths.ts';
import { reclaim, statsOf, type TreeEntry, walk } from './usage.ts';

export type WorkspaceEntry = { path: string } & (
  | { kind: 'directory' }
  | { kind: 'link'; target: string }
  | { kind: 'file'; size: number; bytes: AsyncIterable<Buffer> }
);

/** All that is in a workspace; a link is never followed. The lock is not held while the caller reads a file. */
export async function* readWorkspace(owner: WorkspaceOwner, session: SessionInfo): AsyncGenerator<WorkspaceEntry> {
  const locked = async <Result>(work: (directory: string) => Promise<Result>): Promise<Result | undefined> =>
    existsSync(workspaceDirectory(owner, session)) ? withWorkspace(owner, { session }, work) : undefined;
  const listed = await locked(async (directory) => {
    await reclaim(directory);
    return Array.fromAsync(walk(directory), async (entry) => ({
      ...entry,
      target: entry.stats.isSymbolicLink() ? await readlink(entry.absolute) : undefined,
    }));
  });
  for (const { target, ...entry } of listed ?? []) {
    const { path, stats } = entry;
    if (target !== undefined) yield { path, kind: 'link', target };
    else if (stats.isDirectory()) yield { path, kind: 'directory' };
    else {
      await using file = await locked(() => openIfUnmoved(entry));
      if (!file) continue;
      const { size } = await file.stat();
      yield { path, kind: 'file', size, bytes: bytesOf(file, size) };
    }
  }
}

/** Since it was listed, a command may have put a link in its place, or in that of a directory above it. */
async function openIfUnmoved({ absolute }: TreeEntry): Promise<FileHandle | undefined> {
  if (!(await statsOf(absolute))?.isFile() || !absolute.equals(await realpath(absolute, 'buffer'))) return undefined;
  return open(absolute, constants.O_RDONLY | constants.O_NOFOLLOW);
}

async function* bytesOf(file: FileHandle, size: number): AsyncGenerator<Buffer> {
  if (size > 0) yield* file.createReadStream({ end: size - 1, autoClose: false });
}
