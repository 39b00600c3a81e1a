import { structuredPatch } from 'diff';
import { stringify } from 'yaml';
import { type AgentDefinition, isJsonObject, type SecretRef } from '#core';
import { isLifted } from '#core/api/secrets';
import { sealAll } from './definition-walk.ts';

const HIDDEN = '(hidden)';
const CONTEXT_LINES = 2;
const DIFF_TIMEOUT_MS = 2000;

/** The lines of a unified diff of the two as YAML, in which an instruction has lines too. No credential is in it. */
export async function difference(stored: AgentDefinition | undefined, wanted: AgentDefinition): Promise<string[]> {
  const before = stored ? render({ ...stored, name: undefined }) : '';
  const after = render(await sealAll(wanted, () => Promise.resolve(HIDDEN as unknown as SecretRef)));
  const options = { context: CONTEXT_LINES, timeout: DIFF_TIMEOUT_MS };
  const patch = structuredPatch('', '', before, after, '', '', options);
  if (!patch) return [' (too many changes to list)'];
  return patch.hunks.flatMap(({ lines }, index) => (index === 0 ? lines : [' …', ...lines]));
}

/** The server keeps a reference where a credential was written out. */
function render(definition: AgentDefinition): string {
  const hide = (_key: unknown, value: unknown): unknown =>
    isJsonObject(value) && typeof value.secret === 'string' && isLifted(value as SecretRef) ? HIDDEN : value;
  return stringify(definition, hide, { lineWidth: 0, aliasDuplicateObjects: false });
}
