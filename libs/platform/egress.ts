import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { isIP, type LookupFunction } from 'node:net';
import { LRUCache } from 'lru-cache';
import { Agent, buildConnector, type Dispatcher, fetch, Pool, type RequestInit } from 'undici';
import { KeelsonError, type Tenant } from '#core';
import { type EgressRule, isPublicAddress, parseEgressRule } from './egress-rules.ts';

const MAX_POOLS = 1000;
const MAX_NARROWED = 32;

export function assertEgressRules(allow: readonly string[]): void {
  for (const entry of allow) parseEgressRule(entry);
}

/** `fetch` and SDKs wrap the guard's `egress_denied` and `unreachable` in errors of their own. */
export function keelsonCause(error: unknown): KeelsonError | undefined {
  if (error instanceof KeelsonError) return error;
  const cause = (error as { cause?: unknown } | null | undefined)?.cause;
  return cause ? keelsonCause(cause) : undefined;
}

function unreachable(host: string, port: number, cause: unknown): KeelsonError {
  if (cause instanceof KeelsonError) return cause;
  const { code, message } = cause as NodeJS.ErrnoException;
  return new KeelsonError('unreachable', `Could not connect to ${host}:${port} (${code ?? message}).`, { cause });
}

/**
 * The one way out for connections that a tenant or a model asks for. It judges the address that is dialled, so neither
 * a redirect nor a name that changes its answer gets past. A connection that is refused fails with `egress_denied`, and
 * one that cannot be made with `unreachable`: in both cases nothing was sent on it.
 */
export class Egress {
  readonly dispatcher: Dispatcher = new Agent({
    // Each caller has its own clock. undici's would cut a remote agent or a model that is silent for five minutes.
    headersTimeout: 0,
    bodyTimeout: 0,
    factory: (origin, options) => new Pool(origin, { ...options, connect: this.#connector(new URL(origin)) }),
  });

  readonly fetch = ((input: string | URL, init?: RequestInit) =>
    fetch(input, { ...init, dispatcher: this.dispatcher })) as unknown as typeof globalThis.fetch;

  #isGranted: EgressRule;
  readonly #narrowed = new LRUCache<string, Egress>({ max: MAX_NARROWED });

  constructor(allow: readonly string[]) {
    const rules = allow.map(parseEgressRule);
    this.#isGranted = (destination) => rules.some((rule) => rule(destination));
  }

  /** The checked address to dial. Dial this, not the name, which may resolve differently the next time. */
  async resolve(host: string, port: number): Promise<string> {
    const [first] = await this.#permitted(host, port);
    return first.address;
  }

  /** For URLs that a model chose: a private address has to be granted and also be in `listed`. */
  narrow(listed: readonly string[]): Egress {
    const key = listed.join(' ');
    let narrowed = this.#narrowed.get(key);
    if (!narrowed) {
      narrowed = new Egress(listed);
      const isListed = narrowed.#isGranted;
      narrowed.#isGranted = (destination) => isListed(destination) && this.#isGranted(destination);
      this.#narrowed.set(key, narrowed);
    }
    return narrowed;
  }

  /** Also cuts the requests in flight. */
  async close(): Promise<void> {
    await Promise.all([this.dispatcher.destroy(), ...[...this.#narrowed.values()].map((egress) => egress.close())]);
  }

  async #permitted(host: string, port: number): Promise<[LookupAddress, ...LookupAddress[]]> {
    const bare = host.replace(/^\[(.*)\]$/, '$1');
    const found = await lookup(bare, { all: true, order: 'ipv4first' }).catch((error: unknown) => {
      throw unreachable(host, port, error);
    });
    const [first, ...others] = found.filter(
      ({ address }) => isPublicAddress(address) || this.#isGranted({ host: bare, address, port }),
    );
    if (first) return [first, ...others];
    throw new KeelsonError(
      'egress_denied',
      `${host}:${port} is a private address that is not allowed here. The operator can grant it in [egress] allow, or in the tenant's grants.egress.`,
    );
  }

  #connector(origin: URL): buildConnector.connector {
    const port = Number(origin.port || (origin.protocol === 'https:' ? 443 : 80));
    const checkedLookup: LookupFunction = (host, _options, done) => {
      this.#permitted(host, port).then(
        (addresses) => done(null, addresses),
        (error: KeelsonError) => done(error, []),
      );
    };
    const connect = buildConnector({ lookup: checkedLookup, autoSelectFamily: true });
    return (options, done) => {
      const fail = (error: unknown): void => done(unreachable(origin.hostname, port, error), null);
      const dial = (): void => connect(options, (error, socket) => (error ? fail(error) : done(null, socket)));
      // Node looks up names only, so a literal has to be judged here.
      if (isIP(options.hostname)) this.#permitted(origin.hostname, port).then(dial).catch(fail);
      else dial();
    };
  }
}

/** Tenants share no connection, and a change of grants takes effect with a new pool. */
export class EgressPools {
  /** An evicted pool may still serve a run, so it is not closed: its sockets end when they fall idle. */
  readonly #pools = new LRUCache<string, Egress>({ max: MAX_POOLS });

  for(tenant: Tenant): Egress {
    const key = [tenant.id, ...tenant.grants.egress].join(' ');
    let egress = this.#pools.get(key);
    if (!egress) this.#pools.set(key, (egress = new Egress(tenant.grants.egress)));
    return egress;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#pools.values()].map((egress) => egress.close()));
    this.#pools.clear();
  }
}
