import { AgentDefinition, hasCode, parseWith } from '#core';
import { PACKAGE_ROOT } from '#platform/package-root';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Service } from '../service.ts';
import { DEFAULT_TENANT } from './tenants.ts';

const EXAMPLES = ['assistant', 'writer', 'panel'];

/** Makes the tenant `default` and the example agents. Returns its key, to the one process that made it. */
export async function setUpDefaultTenant({ tenants, agents, logger }: Service): Promise<string | undefined> {
  const made = await tenants
    .create({
      id: DEFAULT_TENANT,
      grants: { providers: ['*'], tools: ['*'], agents: ['*'], egress: [] },
      budget: {},
      limits: {},
    })
    .catch((error: unknown) => {
      if (!hasCode(error, 'tenant_exists')) throw error;
    });
  if (!made) return undefined;
  for (const name of EXAMPLES) {
    const text = await readFile(join(PACKAGE_ROOT, 'examples', 'agents', `${name}.json`), 'utf8');
    // The key cannot be shown a second time, so nothing may keep it from being returned.
    await agents
      .save(DEFAULT_TENANT, name, parseWith(AgentDefinition, JSON.parse(text)))
      .catch((err: unknown) => logger.warn({ err, agent: name }, 'an example agent could not be saved'));
  }
  return made.apiKey;
}
