import type { Logger } from '#platform/logger';
import { idsOf } from '#platform/telemetry/conventions';
import { metrics } from '#platform/telemetry/metrics';
import { type Span, traceIdOf, tracing } from '#platform/telemetry/tracing';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { REQUEST_ID_HEADER, requestIdOf } from './request-id.ts';

export const RUN_ID_HEADER = 'x-invocation-id';

const PROBES = new Set(['/health', '/readiness', '/metrics']);
/** As nginx has it: the client left before there was a reply. */
const CLIENT_LEFT = 499;

/** Must be the first hook, so that a request which another refuses has its id too. */
export function logRequests(fastify: FastifyInstance, logger: Logger): void {
  fastify.addHook('onRequest', (request, reply, done) => {
    const span = logRequest(request, reply, logger);
    if (tracing) tracing.within(span?.traceparent, done);
    else done();
  });
}

/**
 * Gives a request its id, and one line, count and span when its reply or stream ends. They have the route, never the URL,
 * which may hold a signed link.
 */
export function logRequest(request: FastifyRequest, reply: FastifyReply, logger: Logger): Span | undefined {
  const start = performance.now();
  const { method, headers } = request;
  const route = request.routeOptions.url ?? '';
  const isProbe = PROBES.has(route);
  const requestId = requestIdOf(headers);
  void reply.header(REQUEST_ID_HEADER, requestId);
  const span = isProbe
    ? undefined
    : tracing?.start({
        name: `${method} ${route}`.trim(),
        kind: 'SERVER',
        parent: tracing.callerOf(headers),
        attributes: {
          'http.request.method': method,
          'http.route': route || undefined,
          'url.scheme': request.protocol === 'https' ? 'https' : 'http',
          'keelson.request.id': requestId,
        },
      });
  reply.raw.once('close', () => {
    const ms = performance.now() - start;
    const status = reply.raw.headersSent ? reply.raw.statusCode : CLIENT_LEFT;
    const { identity, params } = request;
    const id = (params as { id?: string } | null)?.id;
    const tenant = identity && 'tenant' in identity ? identity.tenant : undefined;
    const sessionId = route.includes('/sessions/:id') ? id : undefined;
    const runId = route.includes('/runs/:id') ? id : (reply.getHeader(RUN_ID_HEADER) as string | undefined);
    metrics.requests.of(method, route, status).add();
    metrics.requestSeconds.of(method, route).observe(ms / 1000);
    const traceId = traceIdOf(span?.traceparent);
    const line = { requestId, traceId, method, route, tenant, sessionId, runId, status, ms: Math.round(ms * 10) / 10 };
    logger[isProbe ? 'debug' : 'info'](line, 'request');
    span?.end({
      // What a refused request names may be anything, and of any length.
      attributes: {
        'http.response.status_code': status,
        ...(status < 400 ? idsOf(tenant, sessionId, runId) : idsOf(tenant)),
      },
      error: status >= 500 ? { code: String(status) } : undefined,
    });
  });
  return span;
}
