import { A2A_PROTOCOL_VERSION } from '@a2a-js/sdk';
import { A2A_LEGACY_PROTOCOL_VERSION, isV1JsonRpcMethod } from '@a2a-js/sdk/compat/v0_3';
import { LegacyJsonRpcTransportHandler } from '@a2a-js/sdk/compat/v0_3/server';
import { A2A_ERROR_CODE, JsonRpcRequestMalformedError, VersionNotSupportedError } from '@a2a-js/sdk/errors';
import { type A2ARequestHandler, JsonRpcTransportHandler, ServerCallContext } from '@a2a-js/sdk/server';
import { Json, JsonObject, parseWith } from '#core';
import { z } from 'zod';

export const Call = z.object({
  jsonrpc: z.literal('2.0'),
  id: z.union([z.string(), z.int(), z.null()]).default(null),
  method: z.string().min(1),
  params: Json.optional(),
});
export type Call = z.infer<typeof Call>;

const Base64 = z.string().regex(/^[\w+/-]*={0,2}$/, 'Use base64');

/** What the SDK's codecs would turn into something else without a word. */
const Params = z.looseObject({
  message: z
    .looseObject({
      parts: z
        .array(
          z.looseObject({
            text: z.string().nullish(),
            raw: Base64.nullish(),
            file: z.looseObject({ bytes: Base64.optional() }).optional(),
          }),
        )
        .min(1)
        .max(1000),
    })
    .optional(),
  metadata: JsonObject.nullish(),
});

const Text = z.string().nullish();
const LegacyPart = z.discriminatedUnion('kind', [
  z.looseObject({ kind: z.literal('text'), text: z.string() }),
  z.looseObject({ kind: z.literal('data'), data: JsonObject }),
  z.looseObject({
    kind: z.literal('file'),
    file: z.looseObject({ name: Text, mimeType: Text, uri: z.string().optional() }),
  }),
]);
/** Given several schemes, the SDK prints them to the server's output. */
const Schemes = z.array(z.string().regex(/^[\w.+-]{1,64}$/, 'Use a scheme such as Bearer')).max(10);
const pushNotificationConfig = z.looseObject({
  authentication: z.looseObject({ schemes: Schemes.nullish() }).nullish(),
});
const LegacyMessage = z.looseObject({
  message: z.looseObject({ taskId: Text, parts: z.array(LegacyPart) }),
  configuration: z.looseObject({ pushNotificationConfig: pushNotificationConfig.nullish() }).nullish(),
});
const LegacyTask = z.looseObject({ id: z.string(), pushNotificationConfigId: Text });

/** The codecs of 0.3 convert nothing, so a value of any type would reach the handler. */
const LEGACY_PARAMS = new Map<string, z.ZodType>([
  ...['send', 'stream'].map((name) => [`message/${name}`, LegacyMessage] as const),
  ...['get', 'cancel', 'resubscribe'].map((name) => [`tasks/${name}`, LegacyTask] as const),
  ...['get', 'list', 'delete'].map((name) => [`tasks/pushNotificationConfig/${name}`, LegacyTask] as const),
  ['tasks/pushNotificationConfig/set', z.looseObject({ taskId: z.string(), pushNotificationConfig })],
]);

export type Outcome = { result: unknown } | { results: AsyncIterable<unknown> };

/** No version means 0.3, but a method's name may show that the client only forgot to say. */
export function isLegacy(version: string | undefined, method: string): boolean {
  const named = version?.split('.', 2).join('.');
  if (!named) return !isV1JsonRpcMethod(method);
  if (named === A2A_PROTOCOL_VERSION || named === A2A_LEGACY_PROTOCOL_VERSION) return named !== A2A_PROTOCOL_VERSION;
  throw new VersionNotSupportedError(`A2A-Version: Use ${A2A_PROTOCOL_VERSION} or ${A2A_LEGACY_PROTOCOL_VERSION}.`);
}

/** Throws what the handler threw. A stream has its first item ready, so that an early error is not sent as an event. */
export async function dispatch(handler: A2ARequestHandler, call: Call, legacy: boolean): Promise<Outcome> {
  const params = call.params ?? {};
  parseWith(Params, params);
  if (legacy) parseWith(LEGACY_PARAMS.get(call.method) ?? z.unknown(), params);
  const failures: unknown[] = [];
  const Transport = legacy ? LegacyJsonRpcTransportHandler : JsonRpcTransportHandler;
  const reply = await new Transport(watched(handler, failures)).handle({ ...call, params }, new ServerCallContext());
  if (Symbol.asyncIterator in reply) return { results: resultsOf(await reply.next(), reply) };
  if (failures.length > 0) throw failures[0];
  if (!('error' in reply)) return { result: reply.result };
  const { code, message } = reply.error as { code: number; message: string };
  // The handler did not fail, so a codec did, on the parameters.
  const envelopeCode = code === A2A_ERROR_CODE.INTERNAL_ERROR ? A2A_ERROR_CODE.INVALID_PARAMS : code;
  throw new JsonRpcRequestMalformedError({ message, envelopeCode });
}

/** The SDK's transports would show the client any error's message, and lose its code. */
function watched(handler: A2ARequestHandler, failures: unknown[]): A2ARequestHandler {
  return new Proxy(handler, {
    get:
      (target, name) =>
      (...args: unknown[]): unknown => {
        const result: unknown = Reflect.apply(Reflect.get(target, name) as () => unknown, target, args);
        if (result instanceof Promise) result.catch((error: unknown) => failures.push(error));
        return result;
      },
  });
}

async function* resultsOf(first: IteratorResult<object>, rest: AsyncIterable<object>): AsyncGenerator {
  if (!first.done) yield (first.value as { result: unknown }).result;
  for await (const reply of rest) yield (reply as { result: unknown }).result;
}
