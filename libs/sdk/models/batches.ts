import { KeelsonError } from '#core';
import { BATCH_KINDS, BatchClient } from '#models/batch-client';
import { operatorConnections } from '#models/operator-providers';
import { loadConfig } from '#platform/config/config';

export type { Batch, BatchClient } from '#models/batch-client';
export { readBatchFile } from '#models/batch-file';

/** For the operator's provider of that name, or the only one that has batches. */
export function batchClient({ provider, config: file }: { provider?: string; config?: string }): BatchClient {
  const connections = operatorConnections(loadConfig({ file }).config, process.env);
  const able = [...connections.values()].filter(({ kind }) => BATCH_KINDS.includes(kind));
  const [chosen, ...others] = able.filter(({ name }) => name === (provider ?? name));
  if (chosen && others.length === 0) return new BatchClient(chosen);
  const names = able.map(({ name }) => name).join(', ');
  const cure = names ? `Pass --provider with one of: ${names}.` : 'Set OPENAI_API_KEY or CEREBRAS_API_KEY.';
  throw new KeelsonError('unknown_provider', `Batches need a provider of the kind openai or cerebras. ${cure}`);
}
