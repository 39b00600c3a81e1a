// Preloaded into a server, which then answers two signals in a file. SIGUSR2 starts the CPU profiler and the next one
// stops it, so no warm-up is in a profile. SIGURG collects the garbage, and tells what memory is left.
import { renameSync, writeFileSync } from 'node:fs';
import { Session } from 'node:inspector';
import { isMainThread } from 'node:worker_threads';

function answer(value) {
  const file = `${process.env.BENCH_PROFILES}/${process.pid}`;
  writeFileSync(`${file}.part`, JSON.stringify(value));
  renameSync(`${file}.part`, file);
}

if (isMainThread) {
  const session = new Session();
  session.connect();
  session.post('Profiler.enable');
  let isOn = false;
  process.on('SIGUSR2', () => {
    isOn = !isOn;
    session.post(isOn ? 'Profiler.start' : 'Profiler.stop', (_error, { profile = {} }) => answer(profile));
  });
  process.on('SIGURG', () => session.post('HeapProfiler.collectGarbage', () => answer(process.memoryUsage())));
}
