import { createContext, use, useState } from 'react';
import type { JsonObject, ToolCall, WireEvent } from '#client/index';
import type { PlacedSurface } from './surfaces/placing.ts';

/** What the rows of one transcript share. */
export interface Scene {
  sessionId: string;
  events: readonly WireEvent[];
  surfaces: Map<ToolCall, PlacedSurface[]>;
  /** Kept here, since a row that scrolls out of sight leaves the page. */
  unfolded: Set<string>;
  onAction?: (action: JsonObject) => void;
}

export const Scene = createContext<Scene | undefined>(undefined);

export function useScene(): Scene {
  return use(Scene)!;
}

export function useUnfolded(key: string): [isUnfolded: boolean, toggle: () => void] {
  const { unfolded } = useScene();
  const [isUnfolded, setUnfolded] = useState(unfolded.has(key));
  function toggle(): void {
    if (!unfolded.delete(key)) unfolded.add(key);
    setUnfolded(unfolded.has(key));
  }
  return [isUnfolded, toggle];
}
