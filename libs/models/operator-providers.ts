import { KeelsonError, ProviderKind, ProviderUrl } from '#core';
import type { Config } from '#platform/config/config';
import type { Environment } from '#platform/config/file';
import { PRESETS } from './presets.ts';
import { connectionProblem } from './provider.ts';
import type { Connection } from './target.ts';

export type ModelConfig = Pick<Config, 'model' | 'providers' | 'prices'>;
export type OperatorConnection = Omit<Connection, 'network'>;
type Table = ModelConfig['providers'][string];

const DEMO_MODEL = 'scripted/demo';

function variable(env: Environment, ...names: (string | undefined)[]): string | undefined {
  return names.map((name) => name && env[name]?.trim()).find(Boolean);
}

function keyOf(kind: ProviderKind, env: Environment): string | undefined {
  return variable(env, ...(PRESETS[kind].keys ?? []));
}

function projectIn(env: Environment): string | undefined {
  return variable(env, 'GOOGLE_VERTEX_PROJECT', 'GOOGLE_CLOUD_PROJECT');
}

function invalid(place: string, problem: string): KeelsonError {
  return new KeelsonError('invalid_config', `${place}: ${problem}`);
}

function defaultProvider({ model }: ModelConfig, env: Environment): string | undefined {
  if (model.provider) return model.provider;
  if (model.base_url) return 'openai-compatible';
  if (model.api_key) throw invalid('model.provider', 'Say which provider model.api_key is for.');
  return ProviderKind.options.find((kind) => PRESETS[kind].defaultModel && keyOf(kind, env));
}

/** The providers in the environment, in `[providers]` and in `[model]`; a later one of these overrides an earlier. */
export function operatorConnections(config: ModelConfig, env: Environment): Map<string, OperatorConnection> {
  const detected = ProviderKind.options.filter(
    (kind) =>
      keyOf(kind, env) ??
      variable(env, PRESETS[kind].defaultModel ? undefined : PRESETS[kind].urlVariable) ??
      (kind === 'ollama' || (kind === 'vertex' && projectIn(env))),
  );
  const tables = new Map<string, Table>([
    ...detected.map((kind) => [kind, {}] as const),
    ...Object.entries(config.providers),
  ]);
  const name = defaultProvider(config, env);
  const { api_key, base_url } = config.model;
  if (name && (api_key || base_url || ProviderKind.safeParse(name).success)) {
    const table = tables.get(name);
    tables.set(name, { ...table, api_key: api_key ?? table?.api_key, base_url: base_url ?? table?.base_url });
  }
  return new Map([...tables].map(([provider, table]) => [provider, connectionOf(provider, table, env)]));
}

function connectionOf(name: string, table: Table, env: Environment): OperatorConnection {
  const place = `providers.${name}`;
  const kind = table.kind ?? ProviderKind.safeParse(name).data ?? (table.base_url ? 'openai-compatible' : undefined);
  if (!kind) throw invalid(place, `Give it a kind: ${ProviderKind.options.join(', ')}.`);
  // A key in the environment is not sent to some other server that merely speaks the same protocol.
  const own = name === kind || !table.base_url ? env : {};
  const { urlVariable } = PRESETS[kind];
  const baseUrl = table.base_url ?? variable(own, urlVariable);
  if (baseUrl && !ProviderUrl.safeParse(baseUrl).success)
    throw invalid(urlVariable ?? place, 'Use an http or https URL.');
  const connection: OperatorConnection = {
    name,
    kind,
    owner: 'operator',
    baseUrl,
    apiKey: table.api_key?.trim() || keyOf(kind, own),
    headers: table.headers,
    project: table.project ?? projectIn(env),
    location: table.location ?? variable(env, 'GOOGLE_VERTEX_LOCATION', 'GOOGLE_CLOUD_LOCATION'),
  };
  const problem = connectionProblem(connection);
  if (problem) throw invalid(place, problem);
  return connection;
}

export function defaultModelOf(config: ModelConfig, env: Environment): string {
  const provider = defaultProvider(config, env);
  const { model_name } = config.model;
  if (provider === undefined && model_name) throw invalid('model.provider', `Say which provider has ${model_name}.`);
  if (provider === undefined || (provider === 'scripted' && !model_name)) return DEMO_MODEL;
  const kind = config.providers[provider]?.kind ?? ProviderKind.safeParse(provider).data;
  const modelId = model_name ?? (kind && PRESETS[kind].defaultModel);
  if (!modelId) throw invalid('model.model_name', `Say which of the models of "${provider}" is the default.`);
  return `${provider}/${modelId}`;
}

/** How to get a provider that is not set up. */
export function setUpHint(name: string): string {
  const kind = ProviderKind.safeParse(name).data;
  const key = kind && PRESETS[kind].keys?.[0];
  return `The operator can ${key ? `set ${key} or ` : ''}add [providers.${name}] to config.toml. Any tenant but "default" also needs a grant, from "keelson tenants update --providers"`;
}
