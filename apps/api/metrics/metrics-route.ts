import { METRICS_TYPE, type Scraper } from '#sdk/observability/scraper';
import type { FastifyInstance } from 'fastify';
import { bearerOf } from '../auth/access.guard.ts';
import type { ErrorReplies } from '../http/error-reply.ts';

/** Beside Nest's routes, since its key is no identity: the scraper checks it, here as on a worker. */
export function serveMetrics(fastify: FastifyInstance, scraper: Scraper, errors: ErrorReplies): void {
  fastify.get('/metrics', (request, reply) => {
    scraper.scrape(bearerOf(request.headers.authorization)).then(
      (text) => void reply.type(METRICS_TYPE).header('cache-control', 'no-store').send(text),
      (error: unknown) => errors.send(error, reply),
    );
  });
}
