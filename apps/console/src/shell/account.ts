import { createContext, use } from 'react';
import { KeelsonClient } from '#client/index';
import type { Me, Scope } from '#core/api/keys';
import { ROOT } from './address.ts';

export const Account = createContext<{ client: KeelsonClient; me: Me } | undefined>(undefined);

export function clientFor(apiKey?: string): KeelsonClient {
  // Someone is watching, and would sooner see the error and try again than wait half a minute.
  return new KeelsonClient({ url: ROOT, apiKey, retryMs: 10_000 });
}

export function useClient(): KeelsonClient {
  return use(Account)!.client;
}

export function useMe(): Me {
  return use(Account)!.me;
}

/** Whether it is a tenant's key with one of these scopes. */
export function hasScope({ kind, scopes = [] }: Me, ...anyOf: Scope[]): boolean {
  return kind === 'key' && anyOf.some((scope) => scopes.includes(scope));
}

/** The same for what is done in sessions, which a token may do in its user's own. */
export function can(me: Me, ...anyOf: Exclude<Scope, 'manage'>[]): boolean {
  return me.userId !== undefined || hasScope(me, ...anyOf);
}

export function describe({ kind, tenant = '', userId, scopes = [] }: Me): { name: string; kind: string } {
  if (kind === 'admin') return { name: 'Operator', kind: 'Admin key' };
  if (userId === undefined)
    return { name: tenant, kind: scopes.length === 3 ? 'API key' : `Key: ${scopes.join(', ')}` };
  return { name: userId, kind: `${kind === 'user' ? 'User' : 'Approver'} in ${tenant}` };
}
