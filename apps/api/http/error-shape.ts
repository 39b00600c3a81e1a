import type { HttpAdapterHost } from '@nestjs/core';
import type { FastifyInstance, FastifyReply } from 'fastify';
import type { ErrorReply } from './error-reply.ts';

/**
 * Gives the errors of a protocol's routes that protocol's shape. It is a hook, since a credential, a rate or a body can
 * be refused before any filter of Nest's applies.
 */
export function shapeErrors(
  { httpAdapter }: HttpAdapterHost,
  routes: RegExp,
  shape: (error: ErrorReply['body'], reply: FastifyReply) => unknown,
): void {
  httpAdapter.getInstance<FastifyInstance>().addHook('onRoute', (route) => {
    if (!routes.test(route.url)) return;
    route.preSerialization = (_request, reply, body, done): void =>
      done(null, reply.statusCode >= 400 && isOurs(body) ? shape(body, reply) : body);
  });
}

/** In every protocol's own shape, `error` is an object. */
function isOurs(body: unknown): body is ErrorReply['body'] {
  return typeof (body as { error?: unknown }).error === 'string';
}
