// Preloaded into a server. SIGUSR2 starts the CPU profiler, and the next one stops it, so no warm-up is in a profile.
import { renameSync, writeFileSync } from 'node:fs';
import { Session } from 'node:inspector';
import { isMainThread } from 'node:worker_threads';

if (isMainThread) {
  const file = `${process.env.BENCH_PROFILES}/${process.pid}`;
  const session = new Session();
  session.connect();
  session.post('Profiler.enable');
  let isOn = false;
  process.on('SIGUSR2', () => {
    isOn = !isOn;
    session.post(isOn ? 'Profiler.start' : 'Profiler.stop', (_error, { profile = {} }) => {
      writeFileSync(`${file}.part`, JSON.stringify(profile));
      renameSync(`${file}.part`, file);
    });
  });
}
