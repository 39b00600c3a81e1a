import { useQuery, type UseQueryResult } from '@tanstack/react-query';
import type { AgentSummary } from '#core/api/agents';
import { useClient } from './account.ts';

/** All the agents that the credential can see. */
export function useAgents(): UseQueryResult<AgentSummary[]> {
  const client = useClient();
  return useQuery({
    queryKey: ['agents', 'all'],
    queryFn: ({ signal }) => Array.fromAsync(client.agents.list({ limit: 1000 }, { signal })),
  });
}
