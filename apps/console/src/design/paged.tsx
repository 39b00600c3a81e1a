import { type QueryKey, useInfiniteQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { Page } from '#core';
import { Button } from './button.tsx';
import { Loaded } from './states.tsx';

interface PagedProps<Item> {
  queryKey: QueryKey;
  load: (cursor: string | undefined) => PromiseLike<Page<Item>>;
  empty: ReactNode;
  refreshMs?: number;
  children: (items: Item[]) => ReactNode;
}

/** One of the API's lists, a page at a time, with its empty, loading and error states. */
export function Paged<Item>({ queryKey, load, empty, refreshMs, children }: PagedProps<Item>): ReactNode {
  const query = useInfiniteQuery({
    queryKey,
    queryFn: async ({ pageParam }) => load(pageParam),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.nextCursor,
    select: ({ pages }) => pages.flatMap((page) => page.items),
    refetchInterval: refreshMs,
  });
  return (
    <Loaded query={query}>
      {(items) => (
        <>
          {items.length > 0 ? children(items) : !query.hasNextPage && empty}
          {query.hasNextPage && (
            <Button variant="ghost" isBusy={query.isFetchingNextPage} onClick={() => void query.fetchNextPage()}>
              Show more
            </Button>
          )}
        </>
      )}
    </Loaded>
  );
}
