import type { KeelsonClient } from '#client/client';
import type { Scope } from '#core/api/keys';
import { type ClientFlags, connect, connectAsAdmin } from '../connect.ts';
import { timeOf } from '../output.ts';
import { type ListFlags, showDone, showKey, showList } from './records.ts';

export interface KeyFlags extends ClientFlags {
  tenant?: string;
  name?: string;
  scopes?: Scope[];
  /** In seconds. */
  ttl?: number;
  grace?: number;
}

/** The admin names a tenant. A tenant's key reaches its own. */
async function keysOf(flags: KeyFlags): Promise<KeelsonClient['keys']> {
  return flags.tenant === undefined ? (await connect(flags)).keys : (await connectAsAdmin(flags)).keys.of(flags.tenant);
}

export async function list(flags: KeyFlags & ListFlags): Promise<void> {
  const keys = await keysOf(flags);
  await showList(flags, (page) => keys.list(page), {
    ID: ({ id }) => id,
    NAME: ({ name }) => name,
    SCOPES: ({ scopes }) => scopes.join(','),
    CREATED: ({ createdAt }) => timeOf(createdAt),
    EXPIRES: ({ expiresAt }) => timeOf(expiresAt),
  });
}

export async function create(flags: KeyFlags): Promise<void> {
  const key = await (await keysOf(flags)).create({ name: flags.name, scopes: flags.scopes, ttlSeconds: flags.ttl });
  showKey(flags, key, `Made ${key.id}, which may ${key.scopes.join(', ')}.`);
}

export async function rotate(id: string, flags: KeyFlags): Promise<void> {
  const key = await (await keysOf(flags)).rotate(id, { graceSeconds: flags.grace });
  showKey(flags, key, `${key.id} replaces ${id}.`);
}

export async function revoke(id: string, flags: KeyFlags): Promise<void> {
  await (await keysOf(flags)).delete(id);
  showDone(flags, { id }, `Revoked ${id}.`);
}
