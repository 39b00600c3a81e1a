import { useQuery, type UseQueryResult } from '@tanstack/react-query';
import type { AgentSummary } from '#core/api/agents';
import { hasScope, useClient, useMe } from './account.ts';

/** All the tenant's agents. A credential that may not list them never has data. */
export function useAgents(): UseQueryResult<AgentSummary[]> {
  const client = useClient();
  const isAllowed = hasScope(useMe(), 'manage', 'read');
  return useQuery({
    enabled: isAllowed,
    queryKey: ['agents', 'all'],
    queryFn: ({ signal }) => Array.fromAsync(client.agents.list({ limit: 1000 }, { signal })),
  });
}
