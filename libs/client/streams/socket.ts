import type { JsonObject, WireEvent } from '#core';
import { type Connection, path } from '../connection.ts';
import { ApiError, NetworkError } from '../errors.ts';
import { type Channel, type RunChannels, unlessSilent } from './channel.ts';

type Frame =
  | { type: 'started'; invocationId: string }
  | { type: 'event'; data: WireEvent }
  | { type: 'error'; message: string; code: string; details?: JsonObject }
  | { type: 'waiting' | 'completed' | 'cancelled' };

const TOO_BIG = 1009;

/** A socket belongs to a session, which `session` names. */
export function socketChannels(
  connection: Connection,
  session: () => Promise<string>,
  signal: AbortSignal | undefined,
): RunChannels {
  /** A page is not told why a handshake failed, so `explain` asks over HTTP, and throws the reason if there is one. */
  async function open(request: object, explain?: () => Promise<unknown>): Promise<Channel> {
    const route = path`/sessions/${await session()}`;
    const attempt = (): Promise<Channel | undefined> => openSocket(connection, route, request, signal);
    let channel = await attempt();
    if (!channel) await (explain?.() ?? (await connection.sendOnce('GET', route, { signal })).body?.cancel());
    channel ??= await attempt();
    if (channel) return channel;
    throw new NetworkError(`No WebSocket to ${connection.base} could be opened. Check any proxy, or use "sse".`);
  }

  return {
    start(sessionId, request, idempotencyKey) {
      const { appName, userId } = request;
      // A message may create its session, but a socket opens only on one that exists.
      const create = (): Promise<unknown> =>
        connection.post('/sessions', { sessionId, appName, userId }, { signal, isRepeatable: true });
      return open({ ...request, type: 'run', idempotencyKey }, appName === undefined ? undefined : create);
    },
    resume: async (invocationId, answers) => ({
      ...(await open({ type: 'resume', invocationId, answers })),
      invocationId,
    }),
    attach: async (invocationId, after) => ({ ...(await open({ type: 'attach', invocationId, after })), invocationId }),
  };
}

/** Gives nothing if the handshake fails. */
async function openSocket(
  connection: Connection,
  sessionRoute: string,
  request: object,
  signal: AbortSignal | undefined,
): Promise<Channel | undefined> {
  const credential = await connection.credential();
  signal?.throwIfAborted();
  // Only these can stand in a subprotocol, and the error about any other would quote the key.
  const offers = credential && /^[\w.~+-]+$/.test(credential) ? ['keelson', `bearer.${credential}`] : ['keelson'];
  const socket = new WebSocket(`${connection.base.replace(/^http/, 'ws')}${sessionRoute}/run/ws`, offers);
  let frames: string[] = [];
  let read = 0;
  let state: 'opening' | 'open' = 'opening';
  let isClosed = false;
  let wake: (() => void) | undefined;

  function close(): void {
    if (isClosed) return;
    isClosed = true;
    signal?.removeEventListener('abort', close);
    socket.close();
    wake?.();
  }

  async function next(): Promise<Exclude<Frame, { type: 'error' }> | undefined> {
    if (read === frames.length) {
      [frames, read] = [[], 0];
      if (!isClosed) await unlessSilent(new Promise<void>((resolve) => (wake = resolve)), connection.silenceMs, close);
    }
    if (frames.length === 0) return undefined;
    const frame = JSON.parse(frames[read++]!) as Frame;
    if (frame.type !== 'error') return frame;
    close();
    throw new ApiError({ ...frame, error: frame.message });
  }

  signal?.addEventListener('abort', close);
  socket.addEventListener('open', () => {
    state = 'open';
    socket.send(JSON.stringify(request));
  });
  socket.addEventListener('message', ({ data }) => {
    frames.push(data as string);
    wake?.();
  });
  socket.addEventListener('close', ({ code }) => {
    if (code === TOO_BIG)
      frames.push(
        JSON.stringify({ type: 'error', code: 'too_large', message: 'The message is larger than the server takes.' }),
      );
    close();
  });

  const first = await next();
  signal?.throwIfAborted();
  if (state === 'opening') return undefined;
  if (first?.type !== 'started') {
    close();
    throw new NetworkError('The WebSocket was cut before the server answered.');
  }
  return {
    invocationId: first.invocationId,
    close,
    async *[Symbol.asyncIterator]() {
      for (let frame = await next(); frame?.type === 'event'; frame = await next()) yield frame.data;
    },
  };
}
