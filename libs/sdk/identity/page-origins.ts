import type { CredentialDirectory } from '#store/identity/credential-directory';
import { FreshCache } from '../fresh-cache.ts';
import type { Tenants } from '../tenants/tenants.ts';

/** Which pages may call the API from a browser. */
export class PageOrigins {
  private readonly listed = new FreshCache<boolean>(1000);

  constructor(
    private readonly operators: readonly string[],
    private readonly tenants: Tenants,
    private readonly directory: CredentialDirectory,
  ) {}

  /** Without a tenant, only the operator's list counts. */
  async allows(origin: string, tenant: string | undefined): Promise<boolean> {
    if (lists(this.operators, origin)) return true;
    return tenant !== undefined && lists((await this.tenants.get(tenant)).settings.corsOrigins, origin);
  }

  /** For a request that shows no tenant: a preflight, or one whose credential is refused. */
  async anyAllows(origin: string): Promise<boolean> {
    return lists(this.operators, origin) || this.listed.get(origin, () => this.directory.anyTenantLists(origin));
  }
}

function lists(origins: readonly string[], origin: string): boolean {
  return origins.includes('*') || origins.includes(origin);
}
