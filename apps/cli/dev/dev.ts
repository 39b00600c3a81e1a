import { setTimeout as sleep } from 'node:timers/promises';
import type { ConfigSources } from '#platform/config/config';
import { Project } from './project.ts';

/** Looking at a few files also sees saves that file events miss: by rename, in a new folder, on a mounted volume. */
const LOOK_EVERY_MS = 200;

export async function dev(sources: ConfigSources, paths: string[]): Promise<void> {
  const project = new Project(sources, paths);
  const stopped = new Promise<true>((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => resolve(true));
  });
  const watch = async (): Promise<never> => {
    for (;;) {
      await project.sync();
      await sleep(LOOK_EVERY_MS);
    }
  };
  await Promise.race([stopped, watch()]).finally(() => project.stop());
}
