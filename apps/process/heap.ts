import { executionAsyncResource } from 'node:async_hooks';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/** If a full collection finds no tick alive, V8 forgets their shape, and `nextTick` is seven times slower for good. */
const keptTicks: object[] = [];

/** V8's defaults suit a program that has the machine to itself. Call this once the code is loaded. */
export async function trimHeap(): Promise<void> {
  keptTicks.push(await new Promise<object>((resolve) => process.nextTick(() => resolve(executionAsyncResource()))));
  // It would let garbage pile up to three times the size of what is alive.
  setFlagsFromString('--heap-growing-percent=40');
  // Loading swells the young generation by some 50 MB, which an idle process would keep for good.
  setFlagsFromString('--expose-gc');
  (runInNewContext('gc') as NodeJS.GCFunction)({ type: 'major', flavor: 'last-resort' });
}
