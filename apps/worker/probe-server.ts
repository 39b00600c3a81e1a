import { KeelsonError, messageOf } from '#core';
import type { Config } from '#platform/config/config';
import { METRICS_TYPE } from '#sdk/observability/scraper';
import type { Service } from '#sdk/service';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { bearerOf } from '../api/auth/access.guard.ts';
import { ErrorReplies } from '../api/http/error-reply.ts';
import { REQUEST_ID_HEADER, requestIdOf } from '../api/http/request-id.ts';
import type { Readiness } from '../process/readiness.ts';

const PORTS_TRIED = 64;

/** Health and metrics for a process that has no API. */
export async function serveProbes(
  { config, logger, scraper }: Service,
  readiness: Readiness,
): Promise<{ url: string; close(): Promise<void> }> {
  const errors = new ErrorReplies(logger, 0);

  async function answer({ method, url = '', headers }: IncomingMessage): Promise<[type: string, text: string]> {
    const path = method === 'GET' || method === 'HEAD' ? url.split('?')[0] : undefined;
    if (path === '/health') return ['text/plain', 'OK'];
    if (path === '/readiness') return ['text/plain', await readiness.check()];
    if (path === '/metrics') return [METRICS_TYPE, await scraper.scrape(bearerOf(headers.authorization))];
    throw new KeelsonError('not_found', 'This is a worker. It answers GET /health, /readiness and /metrics.');
  }

  const server = createServer((request, response) => {
    response.setHeader(REQUEST_ID_HEADER, requestIdOf(request.headers));
    answer(request).then(
      ([type, text]) => response.writeHead(200, { 'content-type': type }).end(text),
      (error: unknown) => {
        const { status, headers, body } = errors.of(error);
        response.writeHead(status, { ...headers, 'content-type': 'application/json' }).end(JSON.stringify(body));
      },
    );
  });
  const { address, family, port } = await listen(server, config);
  return {
    url: `http://${family === 'IPv6' ? `[${address}]` : address}:${port}`,
    close: async () => server.close().closeAllConnections(),
  };
}

/** Workers on one machine share a configuration, so each takes the first free port. The API's is left to the API. */
async function listen(
  server: Server,
  { server: { host, port: apiPort }, observability }: Config,
): Promise<AddressInfo> {
  const first = observability.worker_port;
  for (let port = first; ; port++) {
    if (port === apiPort && port !== 0) continue;
    try {
      await once(server.listen({ host, port }), 'listening');
      return server.address() as AddressInfo;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'EADDRINUSE' && port < first + PORTS_TRIED - 1) continue;
      throw new KeelsonError(
        'cannot_listen',
        `Cannot listen on ${host}:${port} (${messageOf(error)}). Set KEELSON_WORKER_PORT or HOST.`,
      );
    }
  }
}
