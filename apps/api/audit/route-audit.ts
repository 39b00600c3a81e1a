import { isJsonObject, type JsonObject } from '#core';
import type { Deed, OpenEntry } from '#sdk/identity/audit';
import type { Identity } from '#sdk/identity/identity';
import type { Service } from '#sdk/service';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { hash } from 'node:crypto';
import { API } from '../http/route.ts';

/** All that is kept of a reply. Of a request only names are kept, so no route can put a secret in the log. */
const REPLY_FIELDS = ['id', 'name', 'version', 'scopes', 'expiresAt'];

/** Writes each call of a managing route to the audit log: before it is handled, and with its outcome before it is answered. */
export class RouteAudit {
  private readonly entries = new WeakMap<FastifyRequest, OpenEntry>();

  constructor(
    fastify: FastifyInstance,
    private readonly service: Pick<Service, 'audit' | 'logger'>,
  ) {
    fastify.addHook('onSend', (request, reply, payload, done) => {
      if (this.entries.has(request)) void this.close(reply, payload).then(() => done());
      else done();
    });
  }

  async open(caller: Identity, reply: FastifyReply): Promise<void> {
    const { request } = reply;
    // A change that has begun is answered, also if it ends its own key: the reply may hold the next one.
    if (request.method !== 'GET') request.cutOff = (): void => {};
    this.entries.set(request, await this.service.audit.open(caller, deedOf(request)));
    // A route that writes its own stream passes no hook.
    reply.raw.once('finish', () => void this.close(reply));
  }

  private async close({ request, statusCode }: FastifyReply, payload?: unknown): Promise<void> {
    const entry = this.entries.get(request);
    if (!entry) return;
    this.entries.delete(request);
    await settle(entry, request, statusCode, payload).catch((err: unknown) =>
      this.service.logger.warn({ err }, 'the outcome of an audit entry could not be stored'),
    );
  }
}

/** A refusal changed nothing. After a failure of ours, nobody knows. */
async function settle(entry: OpenEntry, request: FastifyRequest, status: number, payload: unknown): Promise<unknown> {
  if (status >= 500) return undefined;
  if (status >= 400) return entry.withdraw();
  const { action, target } = deedOf(request);
  const reply = objectIn(payload);
  // Nor did a dry run. Both sides must show it, since a route may ignore a query that it does not know.
  if ('dryRun' in (request.query as object) && Array.isArray(reply['faults'])) return entry.withdraw();
  const details: JsonObject = {};
  for (const field of REPLY_FIELDS) if (reply[field] !== undefined) details[field] = reply[field];
  if (request.method === 'PATCH') details['fields'] = Object.keys(objectIn(request.body));
  // A POST to a collection is about what it made.
  const made = /^POST .*\/(tenants|keys)$/.test(action) && typeof reply['id'] === 'string' ? `/${reply['id']}` : '';
  return entry.confirm({ action, target: target + made, details });
}

/** The target is built from the route, so that one thing has one path however its URL was spelled. */
function deedOf({ method, routeOptions, params }: FastifyRequest): Deed {
  const route = (routeOptions.url ?? '').replace(`/${API}`, '');
  const values = params as Record<string, string>;
  // The entry about an erased user must not keep their id, but whoever knows the id can find it.
  const spell = route.startsWith('/users/') ? (id: string): string => hash('sha256', id) : encodeURIComponent;
  return {
    action: `${method} ${route.replaceAll(/:(\w+)/g, '{$1}')}`,
    target: route.slice(1).replaceAll(/:(\w+)/g, (_match, name: string) => spell(values[name] ?? '')),
  };
}

function objectIn(text: unknown): JsonObject {
  const bytes = typeof text === 'string' ? Buffer.from(text) : text;
  const value: unknown = bytes instanceof Buffer && bytes.length > 0 && JSON.parse(new TextDecoder().decode(bytes));
  return isJsonObject(value) ? value : {};
}
