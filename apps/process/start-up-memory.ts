import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/** Loading the code swells V8's young generation by some 50 MB, which an idle process would keep for good. */
export function releaseStartUpMemory(): void {
  setFlagsFromString('--expose-gc');
  (runInNewContext('gc') as NodeJS.GCFunction)({ type: 'major', flavor: 'last-resort' });
}
