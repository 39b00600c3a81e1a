import type { CanActivate, ExecutionContext } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import type { RouteAudit } from '../audit/route-audit.ts';
import { readJson } from '../http/json-text.ts';
import type { RouteSpec } from '../http/route.ts';
import { assertKind, assertScope, hasScope, isAudited, scopesFor } from './permissions.ts';

export function bearerOf(authorization: string | undefined): string | undefined {
  return authorization && /^bearer +(\S+)$/i.exec(authorization)?.[1];
}

/** Holds each request to its route's `@Route`. */
export class AccessGuard implements CanActivate {
  constructor(
    private readonly audit: RouteAudit,
    private readonly maxDepth: number,
  ) {}

  canActivate(context: ExecutionContext): boolean | Promise<boolean> {
    const reply = context.switchToHttp().getResponse<FastifyReply>();
    const { request } = reply;
    const { identity, method } = request;
    const { spec } = request.routeOptions.config;
    if (!spec) return false;
    assertKind(identity, spec.allow);
    const scopes = scopesFor(spec, method);
    if (hasScope(identity, scopes)) return this.admit(spec, reply);
    return this.onlyReads(spec, request).then((onlyReads) => {
      assertScope(identity, onlyReads ? [...scopes, 'read'] : scopes);
      return this.admit(spec, reply);
    });
  }

  private admit(spec: RouteSpec, reply: FastifyReply): boolean | Promise<boolean> {
    const { identity, method } = reply.request;
    return identity && isAudited(spec, method) ? this.audit.open(identity, reply).then(() => true) : true;
  }

  private async onlyReads({ readsIf }: RouteSpec, { body, params }: FastifyRequest): Promise<boolean> {
    if (!readsIf) return false;
    const hasBody = body instanceof Buffer && body.length > 0;
    const json = hasBody ? await readJson(z.unknown(), body, this.maxDepth) : undefined;
    return readsIf(json, (params as { '*'?: string })['*'] ?? '');
  }
}
