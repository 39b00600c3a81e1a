import { applyDecorators, createParamDecorator, HttpCode, SetMetadata } from '@nestjs/common';
import { RouteConfig } from '@nestjs/platform-fastify';
import type { Scope } from '#core/api/keys';
import type { Identity } from '#sdk/identity/identity';
import type { FastifyRequest } from 'fastify';
import type { z } from 'zod';

declare module 'fastify' {
  interface FastifyRequest {
    identity: Identity | undefined;
    /** Ends the reply in its own way, if the credential ends first. */
    cutOff: ((reason: unknown) => void) | undefined;
  }
  interface FastifyContextConfig {
    spec?: RouteSpec;
  }
}

export const API = 'api/v1';
export const ROUTE = Symbol('route');

export interface RouteSpec {
  /** `key` is a tenant's key; `tenant` is that or one of its tokens; `any` is every valid credential. */
  allow: 'admin' | 'key' | 'admin or key' | 'tenant' | 'any' | 'everyone';
  summary: string;
  /** A key needs one of these. Default: `run` where tokens are let in, else `manage`; for a GET, also `read`. */
  scopes?: readonly Scope[];
  /** Says which of its calls only read, and so are open to `read` too. `path` is what a wildcard matched. */
  readsIf?: (body: unknown, path: string) => boolean;
  /** Default: if it is no GET, and takes the admin key or the scope `manage`. */
  audited?: boolean;
  returns?: z.ZodType;
  /** It can answer with server-sent events. */
  streams?: boolean;
  /** The request headers that it reads. */
  headers?: readonly ('Idempotency-Key' | 'Last-Event-ID')[];
}

/** Says who may call a route, and describes it in the reference. A route without this refuses everyone. */
export function Route(
  allow: RouteSpec['allow'],
  summary: string,
  more?: Omit<RouteSpec, 'allow' | 'summary'>,
): MethodDecorator {
  const spec: RouteSpec = { allow, summary, ...more };
  return applyDecorators(SetMetadata(ROUTE, spec), RouteConfig({ spec }), HttpCode(200));
}

export const Caller = createParamDecorator(
  (_data, context) => context.switchToHttp().getRequest<FastifyRequest>().identity,
);
