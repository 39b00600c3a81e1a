import { join, resolve } from 'node:path';
import { KeelsonError, messageOf } from '#core';
import { privateFolder } from '#platform/data-dir';
import { shortPathTo } from '#platform/socket-folder';
import { Cluster, SUPERUSER } from './cluster.ts';
import { Keeper } from './keeper.ts';

export function embeddedUrl(socketFolder: string): string {
  return `postgresql://${SUPERUSER}@localhost:5432/postgres?host=${encodeURIComponent(socketFolder)}&sslmode=disable`;
}

export interface EmbeddedPostgres {
  url: string;
  /** Stops the server if this process started it. */
  stop(): Promise<void>;
}

/** Starts the Postgres in `dataDir`, or joins the one that another process started there. Only this user can reach it. */
export async function startEmbeddedPostgres(dataDir: string): Promise<EmbeddedPostgres> {
  if (process.env.KEELSON_EMBEDDED_POSTGRES === 'off') {
    throw new KeelsonError(
      'database_required',
      'No database is configured, and KEELSON_EMBEDDED_POSTGRES=off forbids the embedded one, whose data would be lost with the container. Set DATABASE_URL.',
    );
  }
  const directory = join(await privateFolder(resolve(dataDir), 'postgres'), 'data');
  const socket = await shortPathTo(directory);
  const url = embeddedUrl(socket.path);
  let keeper: Keeper | undefined;
  const stop = async (): Promise<void> => {
    await keeper?.stop();
    await socket.remove?.();
  };
  try {
    keeper = new Keeper(await Cluster.open(directory), url);
    await keeper.start();
    return { url, stop };
  } catch (cause) {
    await stop();
    throw new KeelsonError(
      'database_unavailable',
      `The embedded Postgres in ${directory} did not start. ${messageOf(cause)}\nTo use another server, set DATABASE_URL.`,
      { cause },
    );
  }
}
