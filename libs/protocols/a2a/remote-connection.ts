import { AGENT_CARD_PATH, type AgentCard } from '@a2a-js/sdk';
import {
  type Client,
  ClientFactory,
  DefaultAgentCardResolver,
  JsonRpcTransportFactory,
  RestTransportFactory,
} from '@a2a-js/sdk/client';
import { TaskNotFoundError } from '@a2a-js/sdk/errors';
import { type Auth, JsonMeter, KeelsonError, messageOf, type RemotePeer } from '#core';
import { keelsonCause } from '#platform/egress';
import { redact } from '#tools/redaction';
import { setTimeout as sleep } from 'node:timers/promises';
import { bounded } from './bounded-response.ts';
import type { Farewell } from './farewell.ts';

const legacyCompat = { enabled: true };
const MAX_RESPONSE_BYTES = 32 * 1024 * 1024;
const PATIENCE_MS = 300_000;
const MAX_DELAY_MS = 2000;

/** One run's way to a remote agent. */
export class Connection {
  private readonly closer = new AbortController();
  private readonly signal: AbortSignal = this.closer.signal;
  /** Of the last request, or 0 while it has none. */
  private status = 0;
  private card: AgentCard | undefined;
  private readonly credentials = new Set<string>();

  constructor(
    private readonly peer: RemotePeer,
    private readonly auth: Auth,
  ) {}

  /** The last request got a status which says that it was not acted on, and will not be. */
  get wasRefused(): boolean {
    return this.status >= 400 && this.status < 500 && !this.wasPutOff;
  }

  /** The last request was not acted on, and may be if it is sent again. */
  get wasPutOff(): boolean {
    return this.status === 408 || this.status === 429;
  }

  /** The last request's error says nothing about what it asked. */
  get wasBusy(): boolean {
    return this.wasPutOff || this.status === 503;
  }

  async open(fetchImpl = this.fetch): Promise<Client> {
    const { url } = this.peer;
    const at = new URL(url);
    if (!at.pathname.endsWith('.json')) at.pathname = `${at.pathname.replace(/\/$/, '')}/${AGENT_CARD_PATH}`;
    this.card ??= await new DefaultAgentCardResolver({ fetchImpl: this.fetch, legacyCompat }).resolve(url, at.href);
    const transports = [JsonRpcTransportFactory, RestTransportFactory].map(
      (Factory) => new Factory({ fetchImpl, legacyCompat }),
    );
    return new ClientFactory({ transports }).createFromAgentCard(this.card);
  }

  /** The request that would cancel the task, in whichever binding and version the other side speaks. Nothing is sent. */
  async farewell(id: string): Promise<Farewell> {
    const { promise, resolve, reject } = Promise.withResolvers<Farewell>();
    const record: typeof fetch = async (input, init) => {
      const { url } = new Request(input);
      resolve({ url, headers: await this.headersFor(url, init), body: init?.body as string });
      return Response.error();
    };
    const client = await this.open(record);
    client.cancelTask({ tenant: '', id, metadata: undefined }).catch(reject);
    return promise;
  }

  isOwn(url: string): boolean {
    return URL.parse(url)?.origin === new URL(this.peer.url).origin;
  }

  readonly fetch: typeof fetch = async (input, init) => {
    const { url } = new Request(input);
    const headers = await this.headersFor(url, init);
    const signal = AbortSignal.any([this.signal, ...(init?.signal ? [init.signal] : [])]);
    this.status = 0;
    const response = await this.peer.fetch(url, { ...init, headers, signal, redirect: 'manual' });
    this.status = response.status;
    if (response.status !== 401 && response.status !== 403)
      return bounded(response, MAX_RESPONSE_BYTES, new JsonMeter(Infinity));
    await response.body?.cancel();
    const cure = `Check the agent's "headers", which are sent only to the origin of its "url".`;
    throw new KeelsonError('remote_error', `The remote agent refused the credentials (${response.status}). ${cure}`);
  };

  /** Repeats `work`, which must only read, until it gives a result. It waits out a restart of the other side. */
  async persist<Result>(work: (client: Client, alive: () => void) => Promise<Result | undefined>): Promise<Result> {
    let failingSince: number | undefined;
    const alive = (): void => (failingSince = undefined);
    for (let delay = 100; ; delay = Math.min(delay * 2, MAX_DELAY_MS)) {
      try {
        const result = await work(await this.open(), alive);
        if (result !== undefined) return result;
      } catch (error) {
        failingSince ??= performance.now();
        if (isLasting(error) || this.wasRefused || performance.now() - failingSince > PATIENCE_MS)
          throw this.failure(error);
      }
      await sleep(delay, undefined, { signal: this.signal });
    }
  }

  /** The other side's words, less any credential that they quote. */
  quote(text: string): string {
    return redact(text, this.credentials);
  }

  failure(error: unknown): KeelsonError {
    const message = `The call to the remote agent failed: ${this.quote(messageOf(error)).slice(0, 1000)}`;
    return keelsonCause(error) ?? new KeelsonError('remote_error', message);
  }

  close(): void {
    this.closer.abort();
  }

  /** The other side writes the card and the redirects, so credentials go only to the origin in the definition. */
  private async headersFor(url: string, init: RequestInit | undefined): Promise<Record<string, string>> {
    const own = this.isOwn(url) ? await this.peer.headers(this.auth) : {};
    for (const value of Object.values(own)) this.credentials.add(value);
    return Object.fromEntries([...new Headers(init?.headers), ...new Headers(own)]);
  }
}

function isLasting(error: unknown): boolean {
  const { code = 'unreachable' } = keelsonCause(error) ?? {};
  return error instanceof TaskNotFoundError || (code !== 'unreachable' && code !== 'unavailable');
}
