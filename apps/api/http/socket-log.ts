import { KeelsonError } from '#core';
import type { Logger } from '#platform/logger';
import { idsOf } from '#platform/telemetry/conventions';
import { metrics } from '#platform/telemetry/metrics';
import { type Traceparent, traceIdOf, tracing } from '#platform/telemetry/tracing';
import type { IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import type { WebSocket } from 'ws';
import { REQUEST_ID_HEADER, requestIdOf } from './request-id.ts';
import { API } from './route.ts';

/** Runs the handling of one frame. */
export type FrameScope = (handle: () => Promise<void>) => Promise<void>;

const ROUTE = `/${API}/sessions/:id/run/ws`;

const handshakes = new WeakMap<Duplex, { requestId: string; caller: Traceparent | undefined }>();

export function noteHandshake({ headers }: IncomingMessage, socket: Duplex): void {
  handshakes.set(socket, { requestId: requestIdOf(headers), caller: tracing?.callerOf(headers) });
}

export function handshakeHeader(socket: Duplex): string {
  return `${REQUEST_ID_HEADER}: ${handshakes.get(socket)!.requestId}`;
}

/** For a handshake, or bytes that are not HTTP. Returns the request's id. */
export function logRefusal(socket: Duplex, status: number, logger: Logger): string {
  const handshake = handshakes.get(socket);
  const requestId = handshake?.requestId ?? requestIdOf();
  const [method, route] = handshake ? ['GET', ROUTE] : ['', ''];
  metrics.requests.of(method, route, status).add();
  logger.info({ requestId, traceId: traceIdOf(handshake?.caller), method, route, status }, 'request');
  return requestId;
}

/** One line when it opens, and one when it closes. Each frame is a span, under the handshake's caller if it named one. */
export function logSocket(
  client: WebSocket,
  socket: Duplex,
  { tenant, id: sessionId }: { tenant: string; id: string },
  logger: Logger,
): FrameScope {
  const { requestId, caller } = handshakes.get(socket)!;
  const ids = { requestId, traceId: traceIdOf(caller), tenant, sessionId };
  const opened = performance.now();
  let frames = 0;
  metrics.requests.of('GET', ROUTE, 101).add();
  metrics.sockets.of().add();
  logger.info(ids, 'socket opened');
  client.once('close', (code) => {
    metrics.sockets.of().add(-1);
    logger.info({ ...ids, code, frames, ms: Math.round(performance.now() - opened) }, 'socket closed');
  });
  return async (handle) => {
    frames++;
    if (!tracing) return handle();
    const attributes = { 'keelson.request.id': requestId, ...idsOf(tenant, sessionId) };
    const span = tracing.start({ name: `WS ${ROUTE}`, kind: 'SERVER', parent: caller, attributes });
    try {
      await tracing.within(span.traceparent, handle);
      span.end();
    } catch (error) {
      span.end({ error: error instanceof KeelsonError ? error : { code: 'internal_error' } });
      throw error;
    }
  };
}
