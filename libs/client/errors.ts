import type { ErrorShape } from '#core/api/shapes';
import { KeelsonError, messageOf } from '#core/errors';

/** The codes that programs most often act on. Any other is a string too. */
export type ErrorCode =
  | 'invalid_request'
  | 'unauthorized'
  | 'forbidden'
  | 'not_found'
  | 'session_busy'
  | 'session_conflict'
  | 'idempotency_conflict'
  | 'pause_closed'
  | 'too_large'
  | 'queue_full'
  | 'rate_limited'
  | 'too_many_bytes'
  | 'too_many_runs'
  | 'budget_exceeded'
  | 'unavailable'
  | 'internal_error'
  | (string & {});

/** The server answered, and refused. */
export class ApiError extends KeelsonError {
  declare readonly code: ErrorCode;
  /** Absent if the error came in the middle of a stream, or over a WebSocket. */
  readonly status: number | undefined;
  /** Finds the request in the server's log. */
  readonly requestId: string | undefined;
  readonly retryAfterMs: number | undefined;

  constructor({ code, error, details }: ErrorShape, response?: Response) {
    super(code, error, { details });
    this.status = response?.status;
    this.requestId = response?.headers.get('x-request-id') ?? undefined;
    this.retryAfterMs = delayOf(response?.headers.get('retry-after') ?? JSON.stringify(details?.['retryAfterSeconds']));
  }
}

/** No whole answer came, so a request that changes something may or may not have done so. */
export class NetworkError extends KeelsonError {
  declare readonly code: 'unreachable';

  constructor(message: string, cause?: unknown) {
    super('unreachable', message, { cause });
  }
}

/** Without codes, whether it is any refusal. */
export function isApiError<const Code extends ErrorCode>(
  error: unknown,
  ...codes: Code[]
): error is ApiError & { code: Code } {
  return error instanceof ApiError && (codes.length === 0 || codes.includes(error.code as Code));
}

export function unreachable(url: string, error: unknown): NetworkError {
  const cause = messageOf((error as Error).cause ?? error);
  return new NetworkError(`Cannot reach Keelson at ${url} (${cause}). Is it running there?`, error);
}

/** What a reply means that is no success, or no JSON. A proxy's page is not quoted. */
export function failureOf(response: Response, text: string): ApiError | NetworkError {
  const body = parseOrNothing(text) as Partial<ErrorShape> | null | undefined;
  if (typeof body?.code === 'string' && typeof body.error === 'string')
    return new ApiError(body as ErrorShape, response);
  const error = `The reply, with status ${response.status}, is not Keelson's. Check the address and any proxy.`;
  if (response.status >= 502 && response.status <= 504) return new NetworkError(error);
  return new ApiError({ code: 'unexpected_reply', error }, response);
}

export function parseOrNothing(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The header holds seconds or a date. */
function delayOf(retryAfter: string | undefined): number | undefined {
  if (!retryAfter) return undefined;
  const ms = /^\d+$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now();
  return Number.isNaN(ms) ? undefined : Math.max(0, ms);
}
