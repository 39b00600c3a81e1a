import { useSyncExternalStore } from 'react';
import { Watched } from '../../design/watched.ts';
import { useShelf } from './shelf.ts';
import type { Format } from './source.ts';

export interface Draft {
  text: string;
  format: Format;
  /** The version that it was begun from. Absent for a new agent. */
  base?: number;
}

type Drafts = ReadonlyMap<string, Draft>;
type Change = Draft | undefined | ((now: Draft | undefined) => Draft | undefined);

/**
 * Unsaved text by tenant and agent. It outlives the editor, so no link, Back button or expired key loses it. It may hold
 * a credential, so it is kept in no storage, and the browser asks before the tab is closed.
 */
const all = new Watched<ReadonlyMap<string, Drafts>>(new Map());
const NONE: Drafts = new Map();

addEventListener('beforeunload', (event) => {
  if (
    all
      .get()
      .values()
      .some(({ size }) => size > 0)
  )
    event.preventDefault();
});

export function useDrafts(): [drafts: Drafts, keep: (name: string, change: Change) => void] {
  const { tenant, canEdit } = useShelf();
  const drafts = useSyncExternalStore(all.subscribe, all.get).get(tenant);
  function keep(name: string, change: Change): void {
    const next = new Map(all.get().get(tenant));
    const draft = typeof change === 'function' ? change(next.get(name)) : change;
    if (draft) next.set(name, draft);
    else next.delete(name);
    all.set(new Map(all.get()).set(tenant, next));
  }
  return [(canEdit && drafts) || NONE, keep];
}
