import { useQuery, type UseQueryResult } from '@tanstack/react-query';
import type { Answer, KeelsonClient, OpenPause, Page } from '#client/index';
import { useClient } from '../shell/account.ts';

export const PAUSES = ['pauses'];
export const PAUSES_REFRESH_MS = 5000;

/** As many as the navigation counts. It is not asked for while the tab is hidden. */
export function useFirstPauses(): UseQueryResult<Page<OpenPause>> {
  const client = useClient();
  return useQuery({
    queryKey: [...PAUSES, 'first'],
    queryFn: ({ signal }) => client.pauses.list({ limit: 99 }, { signal }),
    refetchInterval: PAUSES_REFRESH_MS,
  });
}

/** Returns once the answer is taken. Whoever shows the session follows it already. */
export async function answerPause(client: KeelsonClient, invocationId: string, answer: Answer): Promise<void> {
  (await client.runs.resume(invocationId, [answer])).close();
}
