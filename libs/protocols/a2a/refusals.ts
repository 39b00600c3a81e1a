import type { Refusal } from '../refusal.ts';

// Nothing here loads the SDK, since a request can be refused before that is needed.

const INTERNAL_ERROR = -32_603;

const STATUS_NAMES: Record<number, string> = {
  400: 'INVALID_ARGUMENT',
  401: 'UNAUTHENTICATED',
  403: 'PERMISSION_DENIED',
  404: 'NOT_FOUND',
  409: 'ABORTED',
  413: 'INVALID_ARGUMENT',
  429: 'RESOURCE_EXHAUSTED',
  503: 'UNAVAILABLE',
};

export function rpcRefusal(refusal: Refusal, id: unknown = null, code: number = INTERNAL_ERROR): object {
  return { jsonrpc: '2.0', id, error: { code, message: refusal.error, data: detailsOf(refusal) } };
}

export function restRefusal(refusal: Refusal, code: number): object {
  const status = STATUS_NAMES[code] ?? 'INTERNAL';
  return { error: { code, status, message: refusal.error, details: detailsOf(refusal) } };
}

/** The official clients show a caller the details of an error, and not its headers. */
function detailsOf({ code, details }: Refusal): object[] {
  const seconds = details?.['retryAfterSeconds'];
  return [
    { '@type': 'type.googleapis.com/google.rpc.ErrorInfo', reason: code.toUpperCase(), domain: 'keelson' },
    ...(typeof seconds === 'number'
      ? [{ '@type': 'type.googleapis.com/google.rpc.RetryInfo', retryDelay: `${seconds}s` }]
      : []),
  ];
}
