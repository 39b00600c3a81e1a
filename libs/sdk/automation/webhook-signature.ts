import { unixTime } from '#core';
import type { SigningSecrets } from '#store/automation/webhooks';
import { createHmac, randomBytes } from 'node:crypto';

const PREFIX = 'whsec_';

export function newSecret(): string {
  return PREFIX + randomBytes(32).toString('base64');
}

/** The headers of Standard Webhooks. The time is that of the attempt, since receivers refuse an old one. */
export function signedHeaders({ secret, previous }: SigningSecrets, id: string, body: string): Record<string, string> {
  const now = unixTime();
  const timestamp = String(Math.floor(now));
  const secrets = previous && now < previous.until ? [secret, previous.secret] : [secret];
  const signatures = secrets.map((each) =>
    createHmac('sha256', Buffer.from(each.slice(PREFIX.length), 'base64'))
      .update(`${id}.${timestamp}.${body}`)
      .digest('base64'),
  );
  return {
    'webhook-id': id,
    'webhook-timestamp': timestamp,
    'webhook-signature': signatures.map((signature) => `v1,${signature}`).join(' '),
  };
}
