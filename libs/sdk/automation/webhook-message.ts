import type { EventOf, SessionInfo, StoredEvent } from '#core';
import type { WebhookEventType, WebhookMessage } from '#core/api/webhooks';
import { viewOf } from '#runtime/run-view';

/** Below the 100 kB at which common frameworks refuse a JSON body. */
const MAX_BYTES = 64 * 1024;

/** It follows from the log alone, so every attempt has the same body. */
export function bodyOf(event: EventOf<WebhookEventType>, session: SessionInfo, log: readonly StoredEvent[]): string {
  const { type, seq, time, runId } = event;
  const run = viewOf(
    runId,
    session.id,
    log.filter((earlier) => earlier.seq <= seq),
  );
  const timestamp = new Date(time * 1000).toISOString();
  const place = { appName: session.appName, userId: session.userId, seq };
  const whole = JSON.stringify({ type, timestamp, data: { ...place, ...run } } satisfies WebhookMessage);
  if (Buffer.byteLength(whole) <= MAX_BYTES) return whole;
  const { invocationId, sessionId, status, usage } = run;
  const data = { ...place, invocationId, sessionId, status, usage, truncated: true as const };
  return JSON.stringify({ type, timestamp, data } satisfies WebhookMessage);
}
