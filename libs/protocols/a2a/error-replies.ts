import {
  A2A_ERROR_CODE,
  A2AError,
  JsonRpcRequestMalformedError,
  restStatusFor,
  toJsonRpcError,
  toRestErrorBody,
} from '@a2a-js/sdk/errors';

/** How the rest of the API would answer an error. It hides what is not ours to show. */
export type Describe = (error: unknown) => {
  status: number;
  headers: Record<string, string>;
  body: { error: string; code: string };
};

export interface JsonReply {
  status: number;
  headers?: Record<string, string>;
  body: unknown;
}

const STATUS_NAMES: Record<number, string> = {
  400: 'INVALID_ARGUMENT',
  403: 'PERMISSION_DENIED',
  404: 'NOT_FOUND',
  409: 'ABORTED',
  413: 'INVALID_ARGUMENT',
  429: 'RESOURCE_EXHAUSTED',
  503: 'UNAVAILABLE',
};

/** A fault in the call is an ordinary JSON-RPC reply. Refusals and outages keep their HTTP status, for proxies and retries. */
export function rpcError(error: unknown, id: unknown, describe: Describe): JsonReply {
  if (error instanceof A2AError) return { status: 200, body: { jsonrpc: '2.0', id, error: toJsonRpcError(error) } };
  const { status, headers, body } = describe(error);
  const isFault = [400, 404, 409].includes(status);
  const fault = body.code === 'invalid_json' ? A2A_ERROR_CODE.PARSE_ERROR : A2A_ERROR_CODE.INVALID_PARAMS;
  const details = {
    code: isFault ? fault : A2A_ERROR_CODE.INTERNAL_ERROR,
    message: body.error,
    data: [infoOf(body.code)],
  };
  return { status: isFault ? 200 : status, headers, body: { jsonrpc: '2.0', id, error: details } };
}

export function restError(error: unknown, describe: Describe): JsonReply {
  if (error instanceof A2AError) {
    const status = restStatusFor(error);
    return { status, body: toRestErrorBody(error, status) };
  }
  const { status, headers, body } = describe(error);
  const name = STATUS_NAMES[status] ?? 'INTERNAL';
  return {
    status,
    headers,
    body: { error: { code: status, status: name, message: body.error, details: [infoOf(body.code)] } },
  };
}

export function invalidCall(): A2AError {
  const message = 'Send one JSON-RPC call: {"jsonrpc": "2.0", "id": …, "method": …, "params": {…}}.';
  return new JsonRpcRequestMalformedError({ message, envelopeCode: A2A_ERROR_CODE.INVALID_REQUEST });
}

function infoOf(code: string): object {
  return { '@type': 'type.googleapis.com/google.rpc.ErrorInfo', reason: code.toUpperCase(), domain: 'keelson' };
}
