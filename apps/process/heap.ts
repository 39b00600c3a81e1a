import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/** V8's defaults suit a program that has the machine to itself. Call this once the code is loaded. */
export function trimHeap(): void {
  // It would let garbage pile up to three times the size of what is alive.
  setFlagsFromString('--heap-growing-percent=40');
  // Loading swells the young generation by some 50 MB, which an idle process would keep for good.
  setFlagsFromString('--expose-gc');
  (runInNewContext('gc') as NodeJS.GCFunction)({ type: 'major', flavor: 'last-resort' });
}
