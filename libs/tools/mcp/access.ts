import { type Auth, type Credential, hasCode, type McpEntry } from '#core';
import type { ToolEnvironment } from '../environment.ts';
import { headerValue, resolveCredential, resolveHeaders } from '../headers.ts';
import { noteCredential } from '../redaction.ts';
import { SignInNeeded } from './failures.ts';
import { OAuthAccess, type Refusal } from './oauth.ts';

/** One caller's credentials for one request. */
export interface Access {
  headers: Record<string, string>;
  /** Differs between callers who must not share a connection. */
  identity: unknown[];
  /** The user has signed in, or stored a secret of their own. */
  isPersonal: boolean;
  /** Returns if there is a new credential to try. */
  recover(refusal: Omit<Refusal, 'token'>): Promise<void>;
}

/** Reads secrets anew each time, so that a rotated one takes effect at once. */
export async function accessFor(entry: McpEntry, environment: ToolEnvironment, caller: Auth): Promise<Access> {
  const { name, url, auth } = entry;
  const { secrets } = environment;
  const personal = personalSecrets(entry);
  const askFor = (names: string[]): SignInNeeded =>
    new SignInNeeded(
      `${name} needs your own credential. Store it as your secret "${names.join('" and "')}", and then continue.`,
    );
  let headers: Record<string, string>;
  try {
    headers = await resolveHeaders(entry.headers, secrets, caller);
    if (auth?.type === 'bearer') headers.authorization = bearer(await resolveCredential(auth.token, secrets, caller));
  } catch (error) {
    const missing = personal.filter(
      (secret) => hasCode(error, 'missing_secret') && error.message.includes(`"${secret}"`),
    );
    throw missing.length > 0 ? askFor(missing) : error;
  }

  const hasOwnHeader = !auth && ('authorization' in headers || personal.length > 0);
  if (url === undefined || hasOwnHeader || auth?.type === 'bearer') {
    const isPersonal = personal.length > 0;
    const recover: Access['recover'] = ({ challenge }) => Promise.reject(isPersonal ? askFor(personal) : challenge);
    return { headers, identity: [headers], isPersonal, recover };
  }
  const oauth = new OAuthAccess({ name, url }, auth ?? { type: 'oauth' }, environment, caller);
  const token = await oauth.token();
  if (token !== undefined) noteCredential(caller, token);
  return {
    headers: token === undefined ? headers : { ...headers, authorization: bearer(token) },
    identity: token === undefined ? [headers] : [headers, oauth.grant],
    isPersonal: personal.length > 0 || (token !== undefined && auth?.type !== 'client_credentials'),
    recover: (refusal) => oauth.renew({ ...refusal, token }),
  };
}

function bearer(token: string): string {
  return headerValue('Authorization', `Bearer ${token.trim()}`);
}

function personalSecrets({ headers = {}, auth }: McpEntry): string[] {
  const credentials: Credential[] = [...Object.values(headers), ...(auth?.type === 'bearer' ? [auth.token] : [])];
  return credentials.flatMap((value) => (typeof value === 'object' && value.scope === 'user' ? [value.secret] : []));
}
