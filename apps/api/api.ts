import { NestFactory } from '@nestjs/core';
import { FastifyAdapter, type NestFastifyApplication } from '@nestjs/platform-fastify';
import { KeelsonError, messageOf } from '#core';
import type { Config } from '#platform/config/config';
import { type Logger, moduleLogger } from '#platform/logger';
import type { Service } from '#sdk/service';
import type { FastifyError, FastifyReply, FastifyRequest } from 'fastify';
import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Readiness } from '../process/readiness.ts';
import type { Role } from '../process/run-process.ts';
import { ServiceModule } from '../process/service.module.ts';
import { ApiModule } from './api.module.ts';
import { RouteAudit } from './audit/route-audit.ts';
import { AccessGuard } from './auth/access.guard.ts';
import { identifyRequests } from './auth/request-access.ts';
import { BodyRoom } from './http/body-room.ts';
import { ErrorFilter, ErrorReplies, unreadable } from './http/error-reply.ts';
import { HttpModule } from './http/http.module.ts';
import { limitLargeBodies } from './http/large-bodies.ts';
import { limitRequests } from './http/rate-limit.ts';
import { logRequest, logRequests } from './http/request-log.ts';
import { SchemaPipe } from './http/schema.pipe.ts';
import { serveMetrics } from './metrics/metrics-route.ts';
import { serveConsole } from './console/console.ts';
import { serveReference } from './reference/reference.ts';
import { isSocketRequest } from './runs/run.gateway.ts';
import { greet } from './welcome.ts';

/** How long a stopping server waits for clients to take their last bytes. */
const LAST_BYTES_MS = 2000;

/** After a reload the sign-in link of the first start still stands, so no other is printed. */
export async function startApi(service: Service, readiness: Readiness, { isReload = false } = {}): Promise<Role> {
  const { config } = service;
  const logger = moduleLogger(service.logger, 'http');
  const errors = new ErrorReplies(logger, config.limits.request_bytes);
  const adapter = createAdapter(config, errors, logger);
  const room = new BodyRoom(config.limits);
  const root = { module: ApiModule, imports: [ServiceModule.of(service, readiness), HttpModule.of(errors, room)] };
  const app = await NestFactory.create<NestFastifyApplication>(root, adapter, {
    logger: false,
    abortOnError: false,
    bodyParser: false,
  });
  logRequests(adapter.getInstance(), logger);
  identifyRequests(adapter.getInstance(), service, errors);
  limitRequests(adapter.getInstance(), service.runtime.throttle);
  limitLargeBodies(adapter.getInstance(), { room, errors, waitSeconds: config.limits.request_wait_seconds });
  app
    .useGlobalGuards(new AccessGuard(new RouteAudit(adapter.getInstance(), service), config.limits.json_depth))
    .useGlobalPipes(new SchemaPipe(config.limits.json_depth))
    .useGlobalFilters(new ErrorFilter(errors));
  serveReference(app);
  serveConsole(adapter.getInstance());
  serveMetrics(adapter.getInstance(), service.scraper, errors);

  const url = await listen(app, config.server);
  // Only now, so that a port in use cannot cost the one showing of the key.
  await greet(service, url, isReload);
  return { url, close: () => Promise.race([app.close(), sleep(LAST_BYTES_MS)]) };
}

function createAdapter({ limits, server }: Config, errors: ErrorReplies, logger: Logger): FastifyAdapter {
  const adapter = new FastifyAdapter({
    bodyLimit: limits.request_bytes,
    trustProxy: server.trust_proxy,
    // Fastify's default lets a client hold a connection for ever by never finishing its request.
    requestTimeout: 300_000,
    routerOptions: { maxParamLength: 4096 },
    // No route has a JSON Schema for Fastify, which would otherwise load a hundred modules to compile them.
    schemaController: { compilersFactory: { buildValidator: noSchemas, buildSerializer: noSchemas } },
    skipMiddie: true,
    multipart: false,
    http: { shouldUpgradeCallback: isSocketRequest },
    // Its own refusals do not have the shape of our errors.
    return503OnClosing: false,
    clientErrorHandler: (error: Error, socket: Socket) => errors.refuse(socket, unreadable(error)),
    frameworkErrors: (error: FastifyError, request: FastifyRequest, reply: FastifyReply) => {
      logRequest(request, reply, logger);
      errors.send(error, reply);
    },
  });
  const fastify = adapter.getInstance();
  // Each route decides what its bytes are, so a missing or wrong Content-Type does no harm.
  fastify.removeAllContentTypeParsers();
  fastify.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));
  return adapter;
}

function noSchemas(): never {
  throw new Error('Give a route its schemas with zod, through @Body and @Route.');
}

async function listen(app: NestFastifyApplication, { host, port }: Config['server']): Promise<string> {
  await app.init();
  await app.listen({ host, port, backlog: 4096 }).catch((error: unknown) => {
    throw new KeelsonError(
      'cannot_listen',
      `Cannot listen on ${host}:${port} (${messageOf(error)}). Stop what is there, or change the address with --port and --host, in [server], or else with PORT and HOST.`,
    );
  });
  return app.getUrl();
}
