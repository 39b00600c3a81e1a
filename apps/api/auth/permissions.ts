import { KeelsonError } from '#core';
import type { Scope } from '#core/api/keys';
import { type Identity, missingCredential } from '#sdk/identity/identity';
import type { RouteSpec } from '../http/route.ts';

type Rule = Pick<RouteSpec, 'allow' | 'scopes'>;

/** The kinds of credential that each `allow` admits, and their names. */
export const ADMITTED: Record<Exclude<RouteSpec['allow'], 'everyone'>, { kinds: Identity['kind'][]; text: string }> = {
  admin: { kinds: ['admin'], text: 'the admin key' },
  key: { kinds: ['key'], text: "a tenant's API key" },
  'admin or key': { kinds: ['admin', 'key'], text: "the admin key or a tenant's API key" },
  tenant: { kinds: ['key', 'user', 'approver'], text: "a tenant's API key or an end user's token" },
  any: {
    kinds: ['admin', 'key', 'user', 'approver'],
    text: "the admin key, a tenant's API key or an end user's token",
  },
};

export function isRead(method: string): boolean {
  return method === 'GET' || method === 'HEAD';
}

/** A key needs one of these. What end users may do too is running; what only keys may do is managing. */
export function scopesFor({ allow, scopes }: Rule, method: string): readonly Scope[] {
  if (scopes) return scopes;
  const acting = allow === 'tenant' || allow === 'any' ? 'run' : 'manage';
  return isRead(method) ? [acting, 'read'] : [acting];
}

/** A managing route has its calls written to the audit log. */
export function isAudited(spec: RouteSpec, method: string): boolean {
  if (spec.audited !== undefined) return spec.audited;
  return !isRead(method) && spec.allow !== 'everyone' && scopesFor(spec, method).every((scope) => scope === 'manage');
}

export function assertKind(identity: Identity | undefined, allow: RouteSpec['allow']): void {
  if (allow === 'everyone') return;
  if (!identity) throw missingCredential();
  const { kinds, text } = ADMITTED[allow];
  if (!kinds.includes(identity.kind)) throw new KeelsonError('forbidden', `This route takes ${text}.`);
}

/** Only a key has scopes. */
export function hasScope(identity: Identity | undefined, anyOf: readonly Scope[]): boolean {
  return identity?.kind !== 'key' || anyOf.some((scope) => identity.scopes?.includes(scope));
}

export function assertScope(identity: Identity | undefined, anyOf: readonly Scope[]): void {
  if (hasScope(identity, anyOf)) return;
  throw new KeelsonError('forbidden', `This takes a key with the scope ${scopeNames(anyOf)}.`, {
    details: { scopes: [...anyOf] },
  });
}

export function scopeNames(anyOf: readonly Scope[]): string {
  return anyOf.map((scope) => `"${scope}"`).join(' or ');
}
