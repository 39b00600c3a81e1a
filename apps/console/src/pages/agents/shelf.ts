import { useQuery, type UseQueryResult } from '@tanstack/react-query';
import type { KeelsonClient } from '#client/index';
import type { AgentSummary } from '#core/api/agents';
import { hasScope, useClient, useMe } from '../../shell/account.ts';

/** Where the credential's agents are kept: a tenant has its own, and the admin has the shared ones. */
export interface Shelf {
  agents: KeelsonClient['agents'] | KeelsonClient['sharedAgents'];
  label: string;
  href: string;
  /** Empty for the admin. */
  tenant: string;
  canEdit: boolean;
}

export function useShelf(): Shelf {
  const me = useMe();
  const client = useClient();
  return me.kind === 'admin'
    ? { agents: client.sharedAgents, label: 'Shared agents', href: '/shared-agents', tenant: '', canEdit: true }
    : { agents: client.agents, label: 'Agents', href: '/agents', tenant: me.tenant!, canEdit: hasScope(me, 'manage') };
}

export function useDirectory(): UseQueryResult<Map<string, AgentSummary>> {
  const { agents } = useShelf();
  return useQuery({
    queryKey: ['agents', 'all'],
    queryFn: ({ signal }) => Array.fromAsync<AgentSummary>(agents.list({ limit: 1000 }, { signal })),
    select: byName,
  });
}

function byName(agents: AgentSummary[]): Map<string, AgentSummary> {
  return new Map(agents.map((agent) => [agent.name, agent]));
}
