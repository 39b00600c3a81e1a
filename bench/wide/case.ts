import type { Rig } from '../rig.ts';

type Work = () => Promise<unknown>;

/** The part that is timed. `servers` are measured in place of the rig's, and `after` is not timed. */
export type Timed = Work | { work: Work; servers?: { pid: number }[]; after?: Work };

/** Sets a case up at a size. */
export type Case = (rig: Rig, size: number) => Promise<Timed>;
