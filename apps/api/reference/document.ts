import { type INestApplication, RequestMethod } from '@nestjs/common';
import { METHOD_METADATA } from '@nestjs/common/constants.js';
import { ModulesContainer } from '@nestjs/core';
import {
  ApiBearerAuth,
  ApiExtension,
  ApiHeader,
  ApiOperation,
  ApiResponse,
  DocumentBuilder,
  type OpenAPIObject,
  SwaggerModule,
} from '@nestjs/swagger';
import { MANIFEST } from '#platform/package-root';
import { ADMITTED, isAudited, scopeNames, scopesFor } from '../auth/permissions.ts';
import { ROUTE, type RouteSpec } from '../http/route.ts';
import { ErrorShape } from '#core/api/shapes';

type Operation = NonNullable<OpenAPIObject['paths'][string]['get']>;

const HEADERS = {
  'Idempotency-Key': 'A repeat with this key, on this session, attaches to the first run.',
  'Last-Event-ID': 'The seq of the last event that was received.',
};

/** The pattern of an id, and one for readers without Unicode classes, to which the first forbids "p", "c" and "s". */
const ID_PATTERN = { ours: String.raw`^[^\p{Cc}\p{Cs}]*$`, portable: String.raw`^[^\x00-\x1f\x7f-\x9f]*$` };

/** Swagger is slow to load, so routes carry our own metadata, and get its decorators only when the document is wanted. */
export function buildDocument(app: INestApplication): OpenAPIObject {
  const controllers = app
    .get(ModulesContainer)
    .values()
    .flatMap((module) => module.controllers.values());
  for (const { metatype } of controllers) {
    const prototype = metatype?.prototype as object;
    for (const [name, descriptor] of Object.entries(Object.getOwnPropertyDescriptors(prototype))) {
      const method = descriptor.value as object | undefined;
      const spec = method && (Reflect.getMetadata(ROUTE, method) as RouteSpec | undefined);
      if (!spec) continue;
      const verb = RequestMethod[Reflect.getMetadata(METHOD_METADATA, method) as RequestMethod];
      for (const decorate of decoratorsFor(spec, verb)) decorate(prototype, name, descriptor);
    }
  }
  const builder = new DocumentBuilder()
    .setOpenAPIVersion('3.1.0')
    .setTitle('Keelson')
    .setDescription(MANIFEST.description)
    .setVersion(MANIFEST.version);
  const base = builder.addBearerAuth({ type: 'http', bearerFormat: 'key or token' }).build();
  const document = SwaggerModule.createDocument(app, base, {
    operationIdFactory: (controller, method) => `${controller.replace(/Controller$/, '')}_${method}`,
  });
  for (const [path, methods] of Object.entries(document.paths))
    for (const operation of Object.values(methods) as Operation[]) declareWildcards(path, operation);
  return JSON.parse(JSON.stringify(document), plain) as OpenAPIObject;
}

/** OpenAPI requires each part of a path to be declared, also one that the route reads from the URL by itself. */
function declareWildcards(path: string, operation: Operation): void {
  const parameters = (operation.parameters ??= []);
  for (const name of path.match(/(?<={)\w+(?=})/g) ?? []) {
    if (!parameters.some((known) => 'in' in known && known.in === 'path' && known.name === name))
      parameters.push({ name, in: 'path', required: true, schema: { type: 'string' } });
  }
}

/** Rewrites what zod states correctly, but the page and code generators take badly. */
function plain(key: string, value: unknown): unknown {
  if (value === ID_PATTERN.ours) return ID_PATTERN.portable;
  const isBound = key === 'minimum' || key === 'maximum';
  return isBound && Math.abs(value as number) === Number.MAX_SAFE_INTEGER ? undefined : value;
}

function accessOf(spec: RouteSpec, verb: string): { text: string; scopes?: readonly string[] } {
  if (spec.allow === 'everyone') return { text: 'Takes no credential.' };
  const { kinds, text } = ADMITTED[spec.allow];
  const scopes = kinds.includes('key') ? scopesFor(spec, verb) : undefined;
  const sentences = [
    `Takes ${text}.`,
    scopes && `An API key needs the scope ${scopeNames(scopes)}.`,
    spec.readsIf && 'For a call that only reads, "read" is enough.',
    isAudited(spec, verb) && 'It is written to the audit log.',
  ];
  return { text: sentences.filter(Boolean).join(' '), scopes };
}

function decoratorsFor(spec: RouteSpec, verb: string): MethodDecorator[] {
  const { allow, summary, returns, streams, headers = [] } = spec;
  const { text, scopes } = accessOf(spec, verb);
  const events = returns ? ' With "Accept: text/event-stream", it streams events.' : ' It streams server-sent events.';
  return [
    ApiOperation({ summary, description: text + (streams ? events : '') }),
    ApiResponse({
      status: 200,
      description: 'Success.',
      standardSchema: returns,
      content: streams && !returns ? { 'text/event-stream': {} } : undefined,
    }),
    ApiResponse({ status: 'default', description: 'An error.', standardSchema: ErrorShape }),
    ...headers.map((name) => ApiHeader({ name, description: HEADERS[name], required: false })),
    ...(scopes ? [ApiExtension('x-scopes', scopes)] : []),
    ...(allow === 'everyone' ? [] : [ApiBearerAuth()]),
  ];
}
