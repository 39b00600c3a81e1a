import type { Logger } from '#platform/logger';
import type { CredentialDirectory } from '#store/identity/credential-directory';
import { basisOf, inForce, nameOfBasis, perhapsErased, type TenantIdentity } from './identity.ts';

const CHECK_MS = 750;

interface Watcher {
  identity: TenantIdentity;
  end(reason: unknown): void;
}

/** Tells open replies and sockets that their credential has ended. They share the queries, and none runs if nothing is open. */
export class CredentialWatch {
  private readonly watchers = new Set<Watcher>();
  private isScheduled = false;

  constructor(
    private readonly directory: CredentialDirectory,
    private readonly logger: Logger,
  ) {}

  /** Returns the way to stop watching. `end` is called at most once. */
  add(identity: TenantIdentity, end: Watcher['end']): () => void {
    const watcher = { identity, end };
    this.watchers.add(watcher);
    this.schedule();
    return () => void this.watchers.delete(watcher);
  }

  private schedule(): void {
    if (this.isScheduled) return;
    this.isScheduled = true;
    setTimeout(() => {
      void this.check()
        // Streams outlast an outage of the database, and are judged when it is back.
        .catch((err: unknown) => this.logger.debug({ err }, 'open credentials could not be checked'))
        .finally(() => {
          this.isScheduled = false;
          if (this.watchers.size > 0) this.schedule();
        });
    }, CHECK_MS).unref();
  }

  private async check(): Promise<void> {
    const groups = [...Map.groupBy(this.watchers, ({ identity }) => nameOfBasis(basisOf(identity))).values()];
    if (groups.length === 0) return;
    const standings = await this.directory.standings(groups.map((group) => basisOf(group[0]!.identity)));
    const cases = groups.flatMap((group, index) => group.map((watcher) => ({ watcher, standing: standings[index]! })));
    const users = cases.flatMap(({ watcher, standing }) => perhapsErased(watcher.identity, standing) ?? []);
    const times = users.length > 0 ? await this.directory.erasures(users) : [];
    const erasures = new Map<object, number | null>(users.map((user, index) => [user, times[index]!]));
    for (const { watcher, standing } of cases) {
      try {
        inForce(watcher.identity, standing, erasures.get(watcher.identity) ?? null);
      } catch (reason) {
        if (this.watchers.delete(watcher)) watcher.end(reason);
      }
    }
  }
}
