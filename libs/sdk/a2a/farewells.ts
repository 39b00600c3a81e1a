import type { Farewell } from '#protocols/a2a/farewell';
import type { Courier } from '#runtime/outbox';
import { type A2aServices, egressFor } from './services.ts';

/** A run that waits for a person, or whose process has died, is cancelled without any of its agents' code running. */
export function farewellCourier(services: Pick<A2aServices, 'egress' | 'runs' | 'store' | 'tenants'>): Courier {
  return async function* (entry) {
    const { tenant, runId, cursor } = entry;
    const found = await services.runs.find(tenant, runId);
    if (found.head.runId === runId || cursor > 0) return;
    const farewell = services.store.of(tenant).receivers.open(entry) as Farewell;
    yield { ...farewell, seq: found.head.seq, egress: await egressFor(services, tenant, true), isRefusal };
  };
}

function isRefusal(status: number): boolean {
  return status < 500 && status !== 429;
}
