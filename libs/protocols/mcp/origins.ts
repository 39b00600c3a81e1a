import { isIP } from 'node:net';
import { KeelsonError } from '#core';
import type { Config } from '#platform/config/config';

/** Against DNS rebinding, which needs a name in the public DNS: addresses and names without a dot cannot be rebound. */
export function assertOwnSite(server: Config['server'], host: string): void {
  const asked = URL.parse(`http://${host}`);
  const published = URL.parse(server.public_url ?? '');
  const name = asked?.hostname.replace(/^\[|\]$/g, '');
  const isOwn =
    name &&
    (isIP(name) ||
      /^[^.]+$|\.localhost$/.test(name) ||
      [published?.hostname, server.host.toLowerCase()].includes(name));
  if (!isOwn) {
    throw new KeelsonError(
      'forbidden',
      'MCP is not served under this Host. If the name is yours, put it in [server] public_url.',
    );
  }
}
