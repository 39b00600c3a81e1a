import { type Auth, type Credential, faultAt, type OpenApiEntry } from '#core';
import type { ToolEnvironment } from '../environment.ts';
import { headerValue, resolveCredential, resolveHeaders } from '../headers.ts';
import { noteCredential } from '../redaction.ts';
import { accessToken, basicAuthorization } from './access-tokens.ts';
import type { Additions } from './api-request.ts';
import type { Catalog } from './catalog.ts';
import type { Parameter, SecurityDefaults } from './operation.ts';
import { percentEncode } from './styles.ts';

export interface Proof extends Additions {
  /** Set where a new one can be had, should the API refuse this one. */
  token?: string;
}

type ApiKey = SecurityDefaults['apiKeys'][number];

/** How the calls of one entry prove who makes them. */
export class ApiAuth {
  readonly #entry: OpenApiEntry;
  readonly #environment: ToolEnvironment;
  readonly #apiKey: ApiKey | undefined;
  readonly #tokenUrl: string | undefined;

  constructor(entry: OpenApiEntry, environment: ToolEnvironment, { security, url }: Catalog) {
    const { auth } = entry;
    this.#entry = entry;
    this.#environment = environment;
    if (auth?.type === 'api_key') this.#apiKey = apiKeyOf(auth, security);
    if (auth?.type !== 'client_credentials') return;
    const stated = auth.tokenUrl ?? security.tokenUrl;
    this.#tokenUrl = stated && URL.parse(stated, entry.baseUrl ?? url)?.href;
    if (!this.#tokenUrl) throw faultAt('invalid_openapi', ['auth'], 'The document names no token URL. Set "tokenUrl".');
  }

  /** A parameter that the entry fills is hidden from the model. */
  supplies({ in: place, name }: Parameter): boolean {
    const isSame = (other: string): boolean =>
      place === 'header' ? other.toLowerCase() === name.toLowerCase() : other === name;
    if (this.#apiKey?.in === place && isSame(this.#apiKey.name)) return true;
    return place === 'header' && Object.keys(this.#entry.headers ?? {}).some(isSame);
  }

  /** Secrets are read on each call, so that a rotated one takes effect at once. */
  async proof(caller: Auth, rejectedToken?: string): Promise<Proof> {
    const { auth } = this.#entry;
    const { secrets } = this.#environment;
    const headers = await resolveHeaders(this.#entry.headers, secrets, caller);
    const read = (credential: Credential): Promise<string> => resolveCredential(credential, secrets, caller);
    const withHeader = (name: string, value: string): Proof => {
      noteCredential(caller, value);
      return { headers: { ...headers, [name.toLowerCase()]: headerValue(name, value.trim()) } };
    };
    switch (auth?.type) {
      case undefined:
        return { headers };
      case 'bearer':
        return withHeader('authorization', `Bearer ${await read(auth.token)}`);
      case 'basic':
        return withHeader('authorization', basicAuthorization(auth.username, await read(auth.password)));
      case 'api_key': {
        const { in: place, name } = this.#apiKey as ApiKey;
        const key = (await read(auth.key)).trim();
        if (place === 'header') return withHeader(name, key);
        return {
          headers,
          [place]: [percentEncode(name), place === 'query' ? percentEncode(key) : headerValue(name, key)],
        };
      }
      case 'client_credentials': {
        const { clientId: id, scopes = [] } = auth;
        const client = { tokenUrl: this.#tokenUrl as string, id, secret: await read(auth.clientSecret), scopes };
        const token = await accessToken(client, this.#environment, rejectedToken);
        return { ...withHeader('authorization', `Bearer ${token}`), token };
      }
    }
  }
}

function apiKeyOf(given: Partial<ApiKey>, { apiKeys }: SecurityDefaults): ApiKey {
  const fitting = apiKeys.filter((key) => key.in === (given.in ?? key.in) && key.name === (given.name ?? key.name));
  if (given.name) return { name: given.name, in: given.in ?? fitting[0]?.in ?? 'header' };
  if (fitting.length === 1) return fitting[0] as ApiKey;
  const problem = `The document has ${fitting.length} schemes that this key could be for. Set "in" and "name".`;
  throw faultAt('invalid_openapi', ['auth'], problem);
}
