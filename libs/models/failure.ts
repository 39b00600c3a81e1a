import { isJsonObject, KeelsonError, messageOf } from '#core';
import { Redactor } from '#platform/redactor';
import { parseJson } from './json-text.ts';

export type ResponseHeaders = Record<string, string | string[] | undefined>;

/** Trying again could help. */
export class TransientFailure extends KeelsonError {
  readonly retryAfterMs: number | undefined;

  constructor(code: string, message: string, retryAfterMs?: number) {
    super(code, message);
    this.retryAfterMs = retryAfterMs;
  }
}

/** As much of an error's body as is read. */
export const MAX_ERROR_LENGTH = 16_384;
const MAX_MESSAGE_LENGTH = 1000;
/** Anything shorter is a placeholder, such as "none", and striking it would garble the message. */
const MIN_SECRET_LENGTH = 6;

/** Not the word "quota" alone, which Gemini and Cerebras also use for limits that lift within a minute. */
const OUT_OF_QUOTA =
  /insufficient_quota|billing_hard_limit|credit[_ ]balance|available credits|spend(ing)?[_ ]limit|usage_limit_exceeded|API usage limits|per[ -]?day/i;
const TOO_LONG =
  /context[_ ](length|window|size)|(prompt|input) is too long|maximum (prompt|model) length|input token count|reduce the length of the messages|request_too_large/i;
const ABOUT_MEDIA =
  /\b(image|audio|video|pdf|vision)|multi-?modal|media[_ ]type|mime[_ ]?type|content must be a string/i;
/** A model's id may have one of those words in it. */
const NO_SUCH_MODEL = /not[_ ]found|does not exist/i;
/** Gemini and xAI answer 400 to a wrong key. */
const WRONG_KEY = /API_KEY_INVALID|incorrect api key/i;

export function refusalOf(status: number, body: string, headers: ResponseHeaders = {}): KeelsonError {
  const failure = failureOf(status, body, headers);
  // OpenAI's and Anthropic's clients obey this. A server that runs tools says it when they have had their effects.
  return headers['x-should-retry'] === 'false' ? new KeelsonError(failure.code, failure.message) : failure;
}

function failureOf(status: number, body: string, headers: ResponseHeaders): KeelsonError {
  const text = body.slice(0, MAX_ERROR_LENGTH);
  const said = `answered ${status}: ${explanationIn(text)}`;
  if (status === 402 || (status < 500 && OUT_OF_QUOTA.test(text)))
    return new KeelsonError('model_quota_exhausted', said);
  if (status === 429) return new TransientFailure('model_rate_limited', said, retryAfter(headers, text));
  if (status === 413 || TOO_LONG.test(text)) return new KeelsonError('context_too_long', said);
  // 498 is Groq's "no capacity in the flex tier".
  if (status >= 500 || status === 408 || status === 409 || status === 498) {
    return new TransientFailure('model_unavailable', said, retryAfter(headers, text));
  }
  if (status === 401 || status === 403 || WRONG_KEY.test(text)) {
    return new KeelsonError('model_unauthorized', `${said} (check the provider's key)`);
  }
  if (status >= 400 && ABOUT_MEDIA.test(said) && !NO_SUCH_MODEL.test(text))
    return new KeelsonError('unsupported_content', said);
  if (status === 404) return new KeelsonError('model_not_found', `${said} (check the model's id and the base URL)`);
  return new KeelsonError('model_rejected', said);
}

/** An error that came after HTTP 200. Unless it carries a status, it is taken for the provider's own trouble. */
export function streamFailureOf(error: unknown, status?: unknown): KeelsonError {
  const body = JSON.stringify(error).slice(0, MAX_ERROR_LENGTH);
  const known = Number(status);
  if (known >= 400 && known < 600) return refusalOf(known, body);
  return OUT_OF_QUOTA.test(body) || TOO_LONG.test(body)
    ? refusalOf(400, body)
    : brokenAnswer(`it reported: ${explanationIn(body)}`);
}

export function brokenAnswer(how: string): TransientFailure {
  return new TransientFailure('model_unavailable', `did not finish its answer: ${how}`);
}

/** Gives the system's code rather than its message, which would show tenants the operator's addresses. */
export function networkFailureOf(error: unknown): KeelsonError {
  let reason = messageOf(error);
  for (let cause = error; isJsonObject(cause); cause = cause.cause) {
    if (cause instanceof KeelsonError) {
      return cause.code === 'unreachable' ? new TransientFailure('model_unavailable', cause.message) : cause;
    }
    if (typeof cause.code === 'string') reason = cause.code;
  }
  return new TransientFailure('model_unavailable', `could not be reached, or the connection broke (${reason})`);
}

/** Says who failed, and strikes keys, which some providers repeat in their errors. */
export function attributed(error: unknown, source: string, secrets: readonly string[]): KeelsonError {
  let message = new Redactor(secrets).text(messageOf(error));
  for (const secret of secrets) {
    if (secret.length >= MIN_SECRET_LENGTH) message = message.replaceAll(secret, '[redacted]');
  }
  const code = error instanceof KeelsonError ? error.code : 'model_error';
  return new KeelsonError(code, `${source}: ${message.slice(0, MAX_MESSAGE_LENGTH)}`);
}

function explanationIn(body: string): string {
  let value = parseJson(body) ?? body;
  if (Array.isArray(value)) value = value[0] ?? body;
  // OpenRouter's own message is only "Provider returned error".
  if (isJsonObject(value) && isJsonObject(value.error)) value = value.error;
  if (isJsonObject(value) && isJsonObject(value.metadata) && value.metadata.raw) value = value.metadata.raw;
  if (isJsonObject(value)) value = value.message ?? value.error ?? value.detail ?? body;
  return (typeof value === 'string' ? value : body).trim() || 'no explanation';
}

function retryAfter(headers: ResponseHeaders, body: string): number | undefined {
  const header = String(headers['retry-after']);
  const waits = [
    Number(headers['retry-after-ms']),
    Number(header) * 1000,
    Date.parse(header) - Date.now(),
    // Gemini says it in the body.
    Number(/"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1]) * 1000,
  ];
  return waits.find((wait) => wait >= 0);
}
