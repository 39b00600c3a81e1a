import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { KeelsonClient } from '#client/client';
import { KeelsonError } from '#core/errors';
import { dataDirOf } from '#platform/config/config-place';
import { privateFolder } from '#platform/data-dir';
import { findLocalServer, type LocalServer } from '#platform/local-server';

export interface ClientFlags {
  config?: string;
  json?: boolean;
}

/** A client for a tenant: that of KEELSON_API_KEY, else the local server's `default`. */
export function connect(flags: ClientFlags): Promise<KeelsonClient> {
  return connectWith('KEELSON_API_KEY', flags, localTenantClient);
}

/** Refuses while `keelson dev` has a broken definition, whose last good version would pass for it. */
export function connectToAgents(flags: ClientFlags): Promise<KeelsonClient> {
  return connectWith('KEELSON_API_KEY', flags, (server, dataDir) => {
    if (server.staleAgents) throw new KeelsonError('unavailable', server.staleAgents);
    return localTenantClient(server, dataDir);
  });
}

export function connectAsAdmin(flags: ClientFlags): Promise<KeelsonClient> {
  return connectWith('KEELSON_ADMIN_KEY', flags, ({ url, adminKey }) => new KeelsonClient({ url, apiKey: adminKey }));
}

/** A key that the user did not give goes only to the address that the live local server has just named. */
async function connectWith(
  variable: string,
  { config: file }: ClientFlags,
  withLocalKey: (server: LocalServer, dataDir: string) => KeelsonClient | Promise<KeelsonClient>,
): Promise<KeelsonClient> {
  const { KEELSON_URL: url, [variable]: apiKey } = process.env;
  // `KEY=$(a command that failed)` must not turn a change for one tenant into one for `default`.
  if (apiKey === '') throw new KeelsonError('unauthorized', `${variable} is empty. Give it a key, or unset it.`);
  if (url && apiKey) return new KeelsonClient({ url, apiKey });
  const dataDir = dataDirOf(file);
  const local = await findLocalServer(dataDir);
  if (apiKey) return new KeelsonClient({ url: local?.url ?? (await configuredUrl(file)), apiKey });
  if (local && (!url || originOf(url) === originOf(local.url))) return withLocalKey(local, dataDir);
  if (url) throw new KeelsonError('unauthorized', `KEELSON_URL is not the local server's address, so set ${variable}.`);
  throw new KeelsonError(
    'unreachable',
    `No server is running on ${dataDir}. Run this in the folder where "keelson dev" or "keelson serve" runs, or start one here, or set KEELSON_URL and ${variable}.`,
  );
}

function originOf(url: string): string | undefined {
  return URL.parse(url)?.origin.replace(/\/\/localhost(?=:|$)/, '//127.0.0.1');
}

async function configuredUrl(file: string | undefined): Promise<string> {
  const { loadConfig } = await import('#platform/config/config');
  const { host, port } = loadConfig({ file, only: ['server'] }).config.server;
  const address = { '0.0.0.0': '127.0.0.1', '::': '::1' }[host] ?? host;
  return `http://${address.includes(':') ? `[${address}]` : address}:${port}`;
}

/** The command line has an ordinary key of its own, which the admin's key makes when there is none that works. */
export async function localTenantClient({ url, adminKey }: LocalServer, dataDir: string): Promise<KeelsonClient> {
  const file = join(await privateFolder(dataDir, 'keys'), 'command_line_key');
  try {
    const client = new KeelsonClient({ url, apiKey: await readFile(file, 'utf8') });
    await client.me();
    return client;
  } catch (error) {
    if (!['ENOENT', 'unauthorized'].includes((error as { code: string }).code)) throw error;
  }
  const admin = new KeelsonClient({ url, apiKey: adminKey });
  const { apiKey } = await admin.keys.of('default').create({ name: 'Command line' });
  await writeFile(file, apiKey, { mode: 0o600 });
  return new KeelsonClient({ url, apiKey });
}
