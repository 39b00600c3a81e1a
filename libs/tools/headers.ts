import { type Auth, type Credential, faultAt, KeelsonError, renderJson, type Secrets, valueAt } from '#core';
import { isLifted } from '#core/api/secrets';
import { noteCredential } from './redaction.ts';

const CONNECTION_HEADER = /^(host|connection|keep-alive|upgrade|expect|content-length|transfer-encoding)$/i;
const AUTH_TEMPLATE = /\{\{\s*auth\.([^{}\s]+)\s*\}\}/g;

/** These say what is asked for, or whose it is. Striking their literal values from results would blot out dates and ids. */
const PLAIN_HEADER =
  /^(accept|content-|cache-control|prefer|origin|referer)|(^|[-_])(agent|version|id|org|organization|account|project|tenant|workspace|region|locale|user|email)$/i;
const SECRET_HEADER = /auth|key|token|secret|pass|session/i;

/** Throws `missing_secret`. A secret with the scope "user" is that of whoever started the run. */
export async function resolveCredential(credential: Credential, secrets: Secrets, auth: Auth): Promise<string> {
  const value = await valueOf(credential, secrets, auth);
  noteCredential(auth, value);
  return value;
}

async function valueOf(credential: Credential, secrets: Secrets, auth: Auth): Promise<string> {
  if (typeof credential === 'string') return credential;
  const value = await secrets.get(credential, auth.userId);
  if (value !== undefined) return value;
  const whose = credential.scope === 'user' ? ' for this user' : '';
  throw new KeelsonError(
    'missing_secret',
    `The secret "${credential.secret}" is not set${whose}. Store it with PUT /secrets/${credential.secret}.`,
  );
}

/** Whether a header's value is made of `{{auth.…}}` templates alone, and so holds no credential. */
export function isAuthTemplate(value: string): boolean {
  return value.replaceAll(AUTH_TEMPLATE, '').trim() === '';
}

/** These belong to the connection, and the HTTP client would refuse or replace them. */
export function assertSettable(headers: Readonly<Record<string, Credential>> = {}): void {
  const name = Object.keys(headers).find((header) => CONNECTION_HEADER.test(header));
  if (name) throw faultAt('invalid_header', ['headers', name], 'This header cannot be set.');
}

/** The headers of one call, with names in lower case. Ask on each call, so that a rotated secret takes effect. */
export async function resolveHeaders(
  headers: Readonly<Record<string, Credential>> | undefined,
  secrets: Secrets,
  auth: Auth,
): Promise<Record<string, string>> {
  const resolved = Object.entries(headers ?? {}).map(async ([name, credential]) => {
    const template = await valueOf(credential, secrets, auth);
    const isNamedSecret = typeof credential === 'object' && !isLifted(credential);
    if (isNamedSecret || SECRET_HEADER.test(name) || !PLAIN_HEADER.test(name))
      for (const fixed of template.replaceAll(AUTH_TEMPLATE, '\n').split('\n')) noteCredential(auth, fixed);
    const value = template.trim().replaceAll(AUTH_TEMPLATE, (_match, path: string) => authValue(auth, path, name));
    return [name.toLowerCase(), headerValue(name, value)] as const;
  });
  return Object.fromEntries(await Promise.all(resolved));
}

/** Text as the UTF-8 bytes of one header. The error leaves the value out, since it may be a credential. */
export function headerValue(name: string, text: string): string {
  // HTTP drops outer spaces, which would turn the user " ada" into the user "ada".
  if (/[^\P{Cc}\t]|\p{Cs}|^[ \t]|[ \t]$/u.test(text)) {
    throw new KeelsonError('invalid_header', `The header "${name}" cannot hold control characters or outer spaces.`);
  }
  return Buffer.from(text).toString('latin1');
}

function authValue({ userId, claims }: Auth, path: string, header: string): string {
  const value = valueAt({ userId, claims }, path.split('.'));
  if (value !== undefined && value !== null) return renderJson(value);
  throw new KeelsonError(
    'missing_claim',
    `The header "${header}" needs auth.${path}, which this run's credential lacks.`,
  );
}
