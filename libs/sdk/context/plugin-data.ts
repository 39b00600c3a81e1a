import { hash } from 'node:crypto';

/** A tenant's folder in each plugin's data. The hash keeps "Acme" from "acme" on a disk that ignores letter case. */
export function pluginDataOwner(tenant: string): string {
  return `${tenant}-${hash('sha256', tenant).slice(0, 12)}`;
}
