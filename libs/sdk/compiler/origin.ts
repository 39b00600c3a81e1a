import type { Pins, Tenant } from '#core';

/** Whose a stored agent is. An extension's has version 0. */
export interface Origin {
  version: number;
  isShared?: boolean;
}

/** A tenant as seen from inside a definition. */
export type ActingTenant = Tenant & { isInShared?: true };

const ENTRY = 'via:';

/** One tree may have a tenant's agent and a shared one of the same name. No name has a colon. */
export function pinKey(name: string, { isShared }: Partial<Origin>): string {
  return isShared ? `shared:${name}` : name;
}

/** Of a tree's root. */
export function pinnedVersion(pins: Pins, name: string): number {
  const versions = new Map(Object.entries(pins));
  return versions.get(name) ?? versions.get(pinKey(name, { isShared: true })) ?? 0;
}

/**
 * An agent tool on a worker is the root of a run of its own. If it is the operator's, these pins say so, and name the
 * grant that it depends on: its own name may be unknown to the tenant, or mean another agent there.
 */
export function withEntry(pins: Pins, via: string | undefined, isShared = false): Pins {
  const versions = Object.fromEntries(Object.entries(pins).filter(([key]) => !key.startsWith(ENTRY)));
  return via === undefined ? versions : { ...versions, [ENTRY + via]: Number(isShared) };
}

export function entryOf(pins: Pins): { via: string; isShared: boolean } | undefined {
  const key = Object.keys(pins).find((pinned) => pinned.startsWith(ENTRY));
  return key === undefined ? undefined : { via: key.slice(ENTRY.length), isShared: pins[key] === 1 };
}

/** Granting the operator's agent grants the tools and functions that it is made of, but no provider and no address. */
export function tenantWithin(tenant: Tenant, { version, isShared }: Origin): ActingTenant {
  if (version !== 0 && !isShared) return tenant;
  const grants = { ...tenant.grants, tools: ['*'], agents: ['*'] };
  return isShared ? { ...tenant, grants, isInShared: true } : { ...tenant, grants, isInExtension: true };
}
