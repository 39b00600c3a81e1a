import type { Store, TenantStore } from '#store/store';
import type { ActingTenant } from '../compiler/origin.ts';

/** Shared agents and their literal credentials are stored like a tenant's, under an id that no tenant can have. */
export const OPERATOR = ':operator';

/**
 * A shared agent works on the data of the tenant that runs it. What it is made of is the operator's, and the tenant
 * can put nothing in its place: no skill of the same name, and no secret named like one of its literal credentials.
 */
export function storeFor(store: Store, tenant: ActingTenant): TenantStore {
  const own = store.of(tenant.id);
  return tenant.isInShared ? { ...own, secrets: own.secrets.within(OPERATOR), skills: store.of(OPERATOR).skills } : own;
}
