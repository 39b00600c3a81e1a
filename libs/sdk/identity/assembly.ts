import type { Cipher } from '#platform/cipher';
import type { Config } from '#platform/config/config';
import type { EgressPools } from '#platform/egress';
import type { Logger } from '#platform/logger';
import { CredentialDirectory } from '#store/identity/credential-directory';
import type { Database } from '#store/database';
import { Credentials } from './credentials.ts';
import type { Tenants } from '../tenants/tenants.ts';
import { Audit } from './audit.ts';
import { CredentialWatch } from './credential-watch.ts';
import { Keys } from './keys.ts';
import type { OidcTokens } from './oidc-tokens.ts';
import { PageOrigins } from './page-origins.ts';

export interface IdentityParts {
  credentials: Credentials;
  credentialWatch: CredentialWatch;
  keys: Keys;
  audit: Audit;
  origins: PageOrigins;
}

interface Needs {
  config: Config;
  logger: Logger;
  db: Database;
  cipher: Cipher;
  adminKey: string;
  tenants: Tenants;
  egress: EgressPools;
}

export function assembleIdentity({ config, logger, db, cipher, adminKey, tenants, egress }: Needs): IdentityParts {
  const directory = new CredentialDirectory(db);
  let oidc: Promise<OidcTokens> | undefined;
  const loadOidc = (): Promise<OidcTokens> =>
    (oidc ??= import('./oidc-tokens.ts').then((loaded) => new loaded.OidcTokens(tenants, egress, logger)));
  const credentials = new Credentials(directory, tenants, loadOidc, adminKey, cipher);
  return {
    credentials,
    credentialWatch: new CredentialWatch(directory, logger),
    keys: new Keys(db, directory, tenants, credentials),
    audit: new Audit(db),
    origins: new PageOrigins(config.server.cors_origins, tenants, directory),
  };
}
