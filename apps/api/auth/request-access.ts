import { KeelsonError } from '#core';
import type { Service } from '#sdk/service';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { ErrorReplies } from '../http/error-reply.ts';
import { onClose } from '../http/event-sender.ts';
import { API } from '../http/route.ts';
import { bearerOf } from './access.guard.ts';
import { CrossOrigin } from './cross-origin.ts';
import { isRead } from './permissions.ts';

const MAX_STRANGERS_BYTES = 4096;
/** They read the rows of whichever tenant a stranger names. Other look-ups for strangers share their queries. */
const READS_FOR_STRANGERS = new RegExp(`^/${API}/(public|oauth)/`);

/**
 * Finds out who calls and from which page, and ends the reply if the credential ends first. In a hook, since a guard
 * runs only after the body has been read, and a stranger's body is not worth reading.
 */
export function identifyRequests(fastify: FastifyInstance, service: Service, errors: ErrorReplies): void {
  const { credentials, credentialWatch } = service;
  const crossOrigin = new CrossOrigin(service);
  fastify.decorateRequest('identity', undefined).decorateRequest('cutOff', undefined);
  fastify.addHook('onRequest', async (request, reply) => {
    const { headers, method } = request;
    const origin = headers.origin && crossOrigin.foreignOrigin(headers, request.host);
    if (isRead(method)) reply.header('vary', 'Origin');
    if (origin && method === 'OPTIONS') return crossOrigin.answerPreflight(origin, reply);
    if (!takesCredential(request)) {
      if (origin) await crossOrigin.shareIfListed(origin, reply);
      const { url: route = '' } = request.routeOptions;
      if (READS_FOR_STRANGERS.test(route)) service.runtime.throttle.publicRequest(route);
      return assertSmall(request);
    }

    let identity;
    try {
      identity = request.identity = await credentials.identify(bearerOf(headers.authorization));
    } catch (error) {
      // A page must be able to see that its token has expired.
      if (origin) await crossOrigin.shareIfListed(origin, reply);
      throw error;
    }
    if (origin) {
      await crossOrigin.assertAllowed(origin, identity);
      crossOrigin.share(reply);
    }
    if (identity.kind === 'admin') return;
    onClose(
      reply.raw,
      credentialWatch.add(identity, (reason) => cutOff(reply, reason, errors)),
    );
  });
}

function takesCredential({ routeOptions, method }: FastifyRequest): boolean {
  const { spec } = routeOptions.config;
  return spec ? spec.allow !== 'everyone' : !isRead(method);
}

function assertSmall({ method, headers }: FastifyRequest): void {
  if (isRead(method) || Number(headers['content-length']) <= MAX_STRANGERS_BYTES) return;
  throw new KeelsonError('too_large', `Send a Content-Length, of at most ${MAX_STRANGERS_BYTES} bytes.`);
}

function cutOff(reply: FastifyReply, reason: unknown, errors: ErrorReplies): void {
  const { request, raw } = reply;
  if (request.cutOff) request.cutOff(reason);
  else if (!raw.headersSent) errors.send(reason, reply.header('connection', 'close'));
  // A download that merely ended would pass for whole.
  else if (!raw.writableEnded) raw.destroy();
}
