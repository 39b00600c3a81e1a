import { Client } from '../support/client.ts';
import type { Member } from './deployment.ts';
import type { Dice } from './dice.ts';

export const REQUEST_MS = 15_000;

/** What all of a tenant's senders share. */
export class Network {
  readonly errors: string[] = [];
  readonly tally = { retries: 0, rejoins: 0, answers: 0 };
  private readonly apis: Member[];
  private readonly key: string;

  constructor(apis: Member[], key: string) {
    this.apis = apis;
    this.key = key;
  }

  /** Clients of the API processes that exist, frozen ones included. */
  replicas(): Client[] {
    return this.apis.flatMap(({ current }) => (current ? new Client(current.url, this.key) : []));
  }

  /** Returns only a 200. A fault excuses a lost connection and a 503, and a race excuses `pause_closed`. */
  async request(dice: Dice, method: string, path: string, body: unknown, headers: object, signal?: AbortSignal) {
    const replicas = this.replicas();
    if (replicas.length === 0) return undefined;
    const limit = AbortSignal.any([AbortSignal.timeout(REQUEST_MS), ...(signal ? [signal] : [])]);
    const response = await dice
      .pick(replicas)
      .fetch(method, path, body, headers, limit)
      .catch(() => undefined);
    if (response?.ok) return response;
    const text = await response?.text().catch(() => '');
    if (!response || response.status === 503) this.tally.retries++;
    else if (!text?.includes('pause_closed')) this.errors.push(`${method} ${path}: ${response.status} ${text}`);
    return undefined;
  }
}
