import { KeelsonError } from '#core';
import { setTimeout as sleep } from 'node:timers/promises';

const PROBE_TIMEOUT_MS = 2000;

export class Readiness {
  phase: 'starting' | 'serving' | 'stopping' = 'starting';

  constructor(private readonly probes: Record<string, () => Promise<void>>) {}

  /** Throws why this process should get no traffic, if there is a reason. */
  async check(): Promise<string> {
    const problem = await this.problem();
    if (problem) throw new KeelsonError('unavailable', problem);
    return 'READY';
  }

  private async problem(): Promise<string | undefined> {
    if (this.phase !== 'serving') return `The server is ${this.phase}.`;
    const results = Object.entries(this.probes).map(([part, probe]) =>
      Promise.race([
        probe().then(
          () => [],
          () => [part],
        ),
        sleep(PROBE_TIMEOUT_MS, [part], { ref: false }),
      ]),
    );
    const down = (await Promise.all(results)).flat();
    return down.length > 0 ? `Not available: ${down.join(', ')}.` : undefined;
  }
}
