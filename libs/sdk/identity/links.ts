import { type ArtifactInfo, hasCode, KeelsonError, type SessionInfo, unixTime } from '#core';
import type { Cipher } from '#platform/cipher';
import type { Config } from '#platform/config/config';
import { assertActive } from '#runtime/limits/suspension';
import type { Throttle } from '#runtime/limits/throttle';
import type { Download } from '#store/artifacts/artifact-store';
import type { Store } from '#store/store';
import type { Tenants } from '../tenants/tenants.ts';
import type { Credentials } from './credentials.ts';
import type { Claim } from './identity.ts';

export const DOWNLOADS = 'api/v1/downloads';
const PURPOSE = 'artifact-link';

export interface Link {
  url: string;
  /** Unix seconds. */
  expiresAt: number;
}

interface Grant extends Pick<ArtifactInfo, 'name' | 'version' | 'createdAt'> {
  tenant: string;
  session: SessionInfo;
  expiresAt: number;
  /** The link ends when this credential does. One that is pushed to a receiver has none. */
  asker?: Claim;
}

/** A link is encrypted, not only signed, so that it does not show whose artifact it is. Any replica can open it. */
export class Links {
  constructor(
    private readonly cipher: Cipher,
    private readonly store: Store,
    private readonly credentials: Credentials,
    private readonly tenants: Tenants,
    private readonly throttle: Throttle,
    private readonly config: Config,
  ) {}

  issue(tenant: string, session: SessionInfo, artifact: ArtifactInfo, origin: string, caller?: Claim): Link {
    const { name, version, createdAt } = artifact;
    const expiresAt = Math.min(unixTime() + this.config.artifacts.link_seconds, caller?.expiresAt ?? Infinity);
    // A token's claims can be longer than a URL may be.
    const asker = caller && caller.kind !== 'key' ? { ...caller, claims: {} } : caller;
    const grant: Grant = { tenant, session, name, version, createdAt, expiresAt, asker };
    const link = this.cipher.seal(JSON.stringify(grant), PURPOSE);
    return { url: `${this.config.server.public_url ?? origin}/${DOWNLOADS}?link=${link}`, expiresAt };
  }

  async open(link: string): Promise<Download> {
    const grant = this.read(link);
    if (grant && grant.expiresAt > unixTime() && (await this.stands(grant))) {
      const { tenant, session, name, version } = grant;
      // As the user's request, so that whoever is given a link cannot use up the tenant's share.
      await this.throttle.request({ kind: 'user', tenant, userId: session.userId, claims: {} });
      const artifact = await this.store.of(tenant).artifacts.download(session, name, version);
      // A name that is deleted and saved again starts at version 1 again.
      if (artifact?.createdAt === grant.createdAt) return artifact;
    }
    throw new KeelsonError(
      'not_found',
      'This link has expired or is not whole, or its artifact or credential is gone. Ask for a new one.',
    );
  }

  /** Throws during a suspension, which passes. */
  private async stands({ tenant, asker }: Grant): Promise<boolean> {
    try {
      if (asker) await this.credentials.confirm(asker);
      else assertActive(await this.tenants.get(tenant));
      return true;
    } catch (error) {
      if (hasCode(error, 'unauthorized') || hasCode(error, 'not_found')) return false;
      throw error;
    }
  }

  private read(link: string): Grant | undefined {
    try {
      return JSON.parse(this.cipher.open(link, PURPOSE)) as Grant;
    } catch {
      return undefined;
    }
  }
}
