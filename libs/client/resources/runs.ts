import type { z } from 'zod';
import type { Answer, Run, RunRequest, WireEvent } from '#core';
import type { RunsQuery, RunSummary } from '#core/api/runs';
import { type Connection, type Listing, path, type RequestOptions, type Transport } from '../connection.ts';
import { isApiError } from '../errors.ts';
import { isOutage } from '../patience.ts';
import { randomId } from '../random-id.ts';
import type { Channel, RunChannels } from '../streams/channel.ts';
import { eventSourceChannels } from '../streams/event-source.ts';
import { type RunStart, RunStream } from '../streams/run-stream.ts';
import { socketChannels } from '../streams/socket.ts';

export type NewRun = z.input<typeof RunRequest>;

interface Idempotent extends RequestOptions {
  /** A request with the same key joins the first one's run. Default: a new key, which covers this call's own retries. */
  idempotencyKey?: string;
}

export interface StreamOptions extends RequestOptions {
  /** Default: the client's. */
  transport?: Transport;
}

export interface FollowOptions extends StreamOptions {
  /** The last `seq` that the reader has had. */
  after?: number;
}

export class Runs {
  constructor(private readonly connection: Connection) {}

  /** Sends a message and streams its run. Resolves once the message is stored. */
  async start(
    sessionId: string,
    request: Omit<NewRun, 'background'>,
    { idempotencyKey = randomId(), ...options }: StreamOptions & Idempotent = {},
  ): Promise<RunStream> {
    const channels = this.#channels(options, () => Promise.resolve(sessionId));
    const open = (): Promise<Channel> => channels.start(sessionId, request, idempotencyKey);
    return this.#stream(open, channels, { after: 0, withDeltas: request.streaming, signal: options.signal });
  }

  /** Sends a message in one plain request, which returns when the run ends or waits; with `background`, at once. */
  create(
    sessionId: string,
    request: NewRun,
    { idempotencyKey = randomId(), signal }: Idempotent = {},
  ): Promise<Run & { events: WireEvent[] }> {
    const headers = { 'idempotency-key': idempotencyKey };
    return this.connection.post(path`/sessions/${sessionId}/run`, request, { headers, signal, isRepeatable: true });
  }

  /** Replays a run's events, and goes on with those to come. */
  follow(id: string, { after = 0, ...options }: FollowOptions = {}): Promise<RunStream> {
    const channels = this.#channelsOfRun(id, options);
    return this.#stream(() => channels.attach(id, after), channels, { after, signal: options.signal });
  }

  /** Answers pauses, and streams the run from there. */
  resume(id: string, answers: readonly Answer[], { after, ...options }: FollowOptions = {}): Promise<RunStream> {
    const channels = this.#channelsOfRun(id, options);
    let mayHaveArrived = false;
    const open = (): Promise<Channel> =>
      channels.resume(id, answers).catch((error: unknown) => {
        if (mayHaveArrived && isApiError(error, 'pause_closed')) return channels.attach(id, after ?? 0);
        mayHaveArrived ||= isOutage(error);
        throw error;
      });
    return this.#stream(open, channels, { after, answers, signal: options.signal });
  }

  /** Newest first. */
  list(query?: z.input<typeof RunsQuery>, options?: RequestOptions): Listing<RunSummary> {
    return this.connection.list('/runs', query, options);
  }

  get(id: string, options?: RequestOptions): Promise<Run> {
    return this.connection.get(path`/runs/${id}`, options);
  }

  cancel(id: string, options?: RequestOptions): Promise<Run> {
    return this.connection.post(path`/runs/${id}/cancel`, {}, { ...options, isRepeatable: true });
  }

  async #stream(open: () => Promise<Channel>, channels: RunChannels, start: RunStart): Promise<RunStream> {
    const first = await this.connection.persist(open, { isRepeatable: true, signal: start.signal });
    return new RunStream(this.connection, this, channels, first, start);
  }

  #channelsOfRun(id: string, options: StreamOptions): RunChannels {
    let sessionId: string | undefined;
    return this.#channels(options, async () => (sessionId ??= (await this.get(id, options)).sessionId));
  }

  #channels(
    { transport = this.connection.transport, signal }: StreamOptions,
    session: () => Promise<string>,
  ): RunChannels {
    return transport === 'sse'
      ? eventSourceChannels(this.connection, signal)
      : socketChannels(this.connection, session, signal);
  }
}
