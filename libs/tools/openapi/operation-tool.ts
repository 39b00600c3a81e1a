import { isUtf8 } from 'node:buffer';
import { type Json, type JsonObject, type Tool, type ToolContext } from '#core';
import type { ToolEnvironment } from '../environment.ts';
import { headerValue } from '../headers.ts';
import { lenientCheck } from '../lenient-check.ts';
import { assertSuccess, bodyOf, mediaTypeOf, type OutboundResponse, sendRequest } from '../request.ts';
import type { ApiAuth, Proof } from './api-auth.ts';
import { buildRequest, operationUrl } from './api-request.ts';
import type { Operation } from './operation.ts';

export interface Api {
  auth: ApiAuth;
  environment: ToolEnvironment;
  /** The entry lets calls be repeated, so the API is given a key by which to recognise a repeat. */
  isIdempotent: boolean;
}

const TIMEOUT_MS = 300_000;
/** Where the next page, or what was created, can be found. */
const USEFUL_HEADERS = ['link', 'location'];

export function operationTool(operation: Operation & { server: string }, api: Api): Tool {
  const { name, description, method } = operation;
  const { egress, config } = api.environment;
  const isRead = method === 'GET' || method === 'HEAD';
  const hidden = operation.parameters.filter((parameter) => api.auth.supplies(parameter));
  const inputSchema = without(operation.inputSchema, new Set(hidden.map(({ argument }) => argument)));
  const check = lenientCheck(inputSchema);

  async function send(args: JsonObject, proof: Proof, context: ToolContext): Promise<OutboundResponse> {
    const request = await buildRequest(operation, args, proof);
    const key = api.isIdempotent && { 'idempotency-key': headerValue('Idempotency-Key', context.idempotencyKey) };
    return sendRequest(egress, {
      ...request,
      headers: { ...request.headers, ...key },
      signal: context.signal,
      maxBytes: config.tools.max_response_bytes,
      beforeRedirect: (url) => context.permit?.({ kind: 'url', method, url: url.href }),
    });
  }

  return {
    name,
    description,
    inputSchema,
    readOnly: isRead,
    destructive: method === 'DELETE',
    timeoutMs: TIMEOUT_MS,
    check: (args) => check(withLongIntegers(args, inputSchema)),
    actions: (args) => [{ kind: 'url', method, url: operationUrl(operation, args).href }],
    async execute(args, context) {
      let proof = await api.auth.proof(context.auth);
      let response = await send(args, proof, context);
      // A 401 from elsewhere follows a redirect, by when the operation may have been carried out.
      const isRefused = response.status === 401 && response.url.href === operationUrl(operation, args).href;
      if (isRefused && proof.token) {
        proof = await api.auth.proof(context.auth, proof.token);
        response = await send(args, proof, context);
      }
      const inQuery = proof.query ? [proof.query[1], decodeURIComponent(proof.query[1])] : [];
      assertSuccess(response, isRead, [...Object.values(proof.headers), ...(proof.cookie ?? []), ...inQuery]);
      return resultOf(response);
    },
  };
}

function without(schema: JsonObject, hidden: Set<Json>): JsonObject {
  if (hidden.size === 0) return schema;
  const { properties, required = [] } = schema as { properties: JsonObject; required?: string[] };
  return {
    ...schema,
    properties: Object.fromEntries(Object.entries(properties).filter(([name]) => !hidden.has(name))),
    required: required.filter((name) => !hidden.has(name)),
  };
}

/** A 64-bit id comes out of a response as text, and has to be able to go into the next URL that way. */
function withLongIntegers(args: JsonObject, schema: JsonObject): JsonObject {
  const properties = schema.properties as Record<string, JsonObject | undefined>;
  const isLong = (name: string, value: Json): boolean =>
    name !== 'body' && properties[name]?.type === 'integer' && typeof value === 'string' && /^-?\d{16,20}$/.test(value);
  return Object.fromEntries(
    Object.entries(args).map(([name, value]) => [name, isLong(name, value) ? Number(value) : value]),
  );
}

function resultOf(response: OutboundResponse): JsonObject {
  const headers = [...response.headers].filter(([name]) => USEFUL_HEADERS.includes(name));
  return {
    status: response.status,
    ...(headers.length > 0 && { headers: Object.fromEntries(headers) }),
    ...(response.body.length > 0 && { body: contentOf(response) }),
  };
}

function contentOf(response: OutboundResponse): Json {
  const type = mediaTypeOf(response);
  if (!type?.params.has('charset') && !isUtf8(response.body)) {
    return { mimeType: type?.essence ?? 'application/octet-stream', base64: response.body.toString('base64') };
  }
  return bodyOf(response);
}
