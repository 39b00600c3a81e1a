import {
  A2A_ERROR_CODE,
  A2AError,
  JsonRpcRequestMalformedError,
  restStatusFor,
  toJsonRpcError,
  toRestErrorBody,
} from '@a2a-js/sdk/errors';
import type { Refusal } from '../refusal.ts';
import { restRefusal, rpcRefusal } from './refusals.ts';

/** How the rest of the API would answer an error. It hides what is not ours to show. */
export type Describe = (error: unknown) => {
  status: number;
  headers: Record<string, string>;
  body: Refusal;
};

export interface JsonReply {
  status: number;
  headers?: Record<string, string>;
  body: unknown;
}

/** A fault in the call is an ordinary JSON-RPC reply. Refusals and outages keep their HTTP status, for proxies and retries. */
export function rpcError(error: unknown, id: unknown, describe: Describe): JsonReply {
  if (error instanceof A2AError) return { status: 200, body: { jsonrpc: '2.0', id, error: toJsonRpcError(error) } };
  const { status, headers, body } = describe(error);
  const isFault = [400, 404, 409].includes(status);
  const fault = body.code === 'invalid_json' ? A2A_ERROR_CODE.PARSE_ERROR : A2A_ERROR_CODE.INVALID_PARAMS;
  return { status: isFault ? 200 : status, headers, body: rpcRefusal(body, id, isFault ? fault : undefined) };
}

export function restError(error: unknown, describe: Describe): JsonReply {
  if (error instanceof A2AError) {
    const status = restStatusFor(error);
    return { status, body: toRestErrorBody(error, status) };
  }
  const { status, headers, body } = describe(error);
  return { status, headers, body: restRefusal(body, status) };
}

export function invalidCall(): A2AError {
  const message = 'Send one JSON-RPC call: {"jsonrpc": "2.0", "id": …, "method": …, "params": {…}}.';
  return new JsonRpcRequestMalformedError({ message, envelopeCode: A2A_ERROR_CODE.INVALID_REQUEST });
}
