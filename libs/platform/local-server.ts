import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { KeelsonError, messageOf } from '#core/errors';
import { privateFolder } from './data-dir.ts';
import { shortPathTo } from './socket-folder.ts';

// A server tells its own user's commands where it is, through a socket in a folder that only that user can enter.
// A file would outlive a killed server, and send keys to whoever took the port next. A socket answers only while it lives.

export interface LocalServer {
  url: string;
  adminKey: string;
  /** Why its agents are not those of the project's files, if they are not. */
  staleAgents?: string;
}

const FOLDER = 'servers';

/** `describe` is asked for each command, and may keep it waiting or throw. Returns what ends the announcement. */
export async function announce(dataDir: string, describe: () => Promise<LocalServer>): Promise<() => Promise<void>> {
  const folder = await privateFolder(dataDir, FOLDER);
  const name = `${randomBytes(4).toString('hex')}.sock`;
  const server = createServer((socket) => {
    socket.on('error', () => {});
    void describe()
      .catch((error: unknown) => ({ fault: messageOf(error) }))
      .then((reply) => socket.end(JSON.stringify(reply)));
  });
  const short = await shortPathTo(folder);
  await once(server.listen(join(short.path, name)), 'listening').finally(short.remove);
  return async () => {
    server.close();
    await rm(join(folder, name), { force: true });
  };
}

export async function findLocalServer(dataDir: string): Promise<LocalServer | undefined> {
  if (!existsSync(join(dataDir, FOLDER))) return undefined;
  const short = await shortPathTo(await privateFolder(dataDir, FOLDER));
  try {
    for (const name of await readdir(short.path)) {
      const reply = await ask(join(short.path, name));
      if (reply && 'fault' in reply) throw new KeelsonError('unavailable', reply.fault);
      if (reply) return reply;
    }
    return undefined;
  } finally {
    await short.remove?.();
  }
}

async function ask(socket: string): Promise<LocalServer | { fault: string } | undefined> {
  try {
    return (await json(connect(socket))) as LocalServer | { fault: string };
  } catch (error) {
    // Its server was killed.
    if ((error as NodeJS.ErrnoException).code === 'ECONNREFUSED') await rm(socket, { force: true });
    return undefined;
  }
}
