import { KeelsonError } from '#core';
import type { Identity } from '#sdk/identity/identity';
import type { Service } from '#sdk/service';
import type { FastifyReply } from 'fastify';
import type { IncomingHttpHeaders } from 'node:http';
import { API } from '../http/route.ts';

const EXPOSED = [
  'x-request-id',
  'x-invocation-id',
  'retry-after',
  'www-authenticate',
  'content-disposition',
  'etag',
  'mcp-session-id',
  'a2a-extensions',
  'x-a2a-extensions',
  'x-should-retry',
].join(', ');

/** Lets pages of other origins call the API, where the operator or the caller's tenant lists them. */
export class CrossOrigin {
  private readonly published: string | undefined;

  constructor(private readonly service: Pick<Service, 'config' | 'origins'>) {
    this.published = URL.parse(service.config.server.public_url ?? '')?.origin;
  }

  /** The origin of the page that sent a request, unless it is our own. Only a browser sets `Sec-Fetch-Site`. */
  foreignOrigin(headers: IncomingHttpHeaders, host = headers.host): string | undefined {
    const origin = headers.origin?.toLowerCase();
    if (origin === undefined || origin === this.published || headers['sec-fetch-site'] === 'same-origin')
      return undefined;
    return URL.parse(origin)?.host === host?.toLowerCase() ? undefined : origin;
  }

  /** A preflight passes if any tenant lists its origin, so it is here that one tenant's list is kept from another. */
  async assertAllowed(origin: string, identity: Identity): Promise<void> {
    if (await this.service.origins.allows(origin, 'tenant' in identity ? identity.tenant : undefined)) return;
    throw new KeelsonError(
      'forbidden',
      "Pages of this Origin may not use this credential. Add it to the tenant's settings.corsOrigins, or to [server] cors_origins.",
    );
  }

  /** For a reply that holds nothing of a tenant's. Tenants have a say on the API only. */
  async shareIfListed(origin: string, reply: FastifyReply): Promise<boolean> {
    const { origins } = this.service;
    const isApi = reply.request.url.startsWith(`/${API}/`);
    const isListed = await (isApi ? origins.anyAllows(origin) : origins.allows(origin, undefined));
    if (isListed) this.share(reply);
    return isListed;
  }

  share(reply: FastifyReply): void {
    const { origin } = reply.request.headers;
    reply.headers({ 'access-control-allow-origin': origin, 'access-control-expose-headers': EXPOSED });
  }

  async answerPreflight(origin: string, reply: FastifyReply): Promise<void> {
    if (await this.shareIfListed(origin, reply)) {
      reply.headers({
        'access-control-allow-methods': 'GET, POST, PUT, PATCH, DELETE',
        'access-control-allow-headers': reply.request.headers['access-control-request-headers'] ?? '',
        'access-control-max-age': 600,
      });
    }
    await reply.status(204).header('vary', 'Origin, Access-Control-Request-Headers').send();
  }
}
