import { randomUUID } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';

export const REQUEST_ID_HEADER = 'x-request-id';

const SANE_ID = /^[\w.:=+/@-]{1,128}$/;

/** The caller's own, such as a proxy's, if it is fit for a header and a log. */
export function requestIdOf({ [REQUEST_ID_HEADER]: given }: IncomingHttpHeaders = {}): string {
  return typeof given === 'string' && SANE_ID.test(given) ? given : randomUUID();
}
