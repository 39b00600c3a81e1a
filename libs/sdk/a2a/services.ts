import type { Egress, EgressPools } from '#platform/egress';
import type { Principal } from '#runtime/access';
import type { CompiledAgent } from '#runtime/catalog';
import type { Pauses } from '#runtime/pauses';
import type { Runner } from '#runtime/runner';
import type { Runs } from '#runtime/runs';
import type { Sessions } from '#runtime/sessions';
import type { Store } from '#store/store';
import type { Catalog } from '../agents/catalog.ts';
import type { Links } from '../identity/links.ts';
import type { Tenants } from '../tenants/tenants.ts';

export interface A2aServices {
  catalog: Catalog;
  egress: EgressPools;
  links: Links;
  pauses: Pauses;
  runner: Runner;
  runs: Runs;
  sessions: Sessions;
  store: Store;
  tenants: Tenants;
  /** Of a file that a message names by its URL. */
  maxBytes: number;
}

/** One request to one agent. */
export interface Visit {
  caller: Principal;
  agent: CompiledAgent;
  /** Where clients reach this server. */
  origin: string;
  isLegacy: boolean;
  drawsSurfaces: boolean;
  /** The client has gone. */
  signal: AbortSignal;
}

export const PUSH_KIND = 'a2a';

/** The private addresses that a tenant was granted are not for its end users to aim at. */
export async function egressFor(
  { egress, tenants }: Pick<A2aServices, 'egress' | 'tenants'>,
  tenant: string,
  isKey: boolean,
): Promise<Egress> {
  const granted = egress.for(await tenants.get(tenant));
  return isKey ? granted : granted.narrow([]);
}
