import { isJsonObject, messageOf, type ProviderKind } from '#core';
import { bearerHeaders, endpoint } from '#models/chat/caller';
import { parseJson } from '#models/json-text';
import { type OperatorConnection, operatorConnections } from '#models/operator-providers';
import { baseUrlOf, PRESETS } from '#models/presets';
import type { Fetch } from '#models/target';
import type { Config } from '#platform/config/config';
import type { Extension } from '../extensions.ts';
import { ModelAssembly } from '../models/assembly.ts';
import { CHECK_TIMEOUT_MS, failed, ok, type Verdict, warning } from './finding.ts';

/** Those that do not take a bearer. */
const KEY_HEADERS: Partial<Record<ProviderKind, (apiKey: string) => Record<string, string>>> = {
  anthropic: (apiKey) => ({ 'x-api-key': apiKey, 'anthropic-version': '2023-06-01' }),
  gemini: (apiKey) => ({ 'x-goog-api-key': apiKey }),
};

/** Asks each provider for its list of models, which proves the address and the key and costs nothing. */
export async function* checkModels(
  config: Config,
  extensions: readonly Extension[],
): AsyncGenerator<Verdict, void, void> {
  const { env } = process;
  const assembly = new ModelAssembly({ config, env, extensions, services: noServices });
  const { defaultModel } = assembly;
  await assembly.close();
  yield defaultModel.startsWith('scripted/')
    ? warning(`The default is ${defaultModel}, not a real model.`, 'Set a key such as OPENAI_API_KEY, or [model].')
    : ok(`The default is ${defaultModel}.`);
  const send = extensions.findLast((extension) => extension.fetch)?.fetch ?? fetch;
  // Ollama is on offer whether or not anybody has set it up.
  const isMeant = ({ name, baseUrl }: OperatorConnection): boolean =>
    name !== 'ollama' || baseUrl !== undefined || name in config.providers || name === config.model.provider;
  const connections = [...operatorConnections(config, env).values()].filter(isMeant);
  yield* await Promise.all(connections.map((connection) => checkProvider(connection, defaultModel, send)));
}

function noServices(): never {
  throw new Error('No model is called for a tenant here.');
}

async function checkProvider(connection: OperatorConnection, defaultModel: string, send: Fetch): Promise<Verdict> {
  const { name, kind, apiKey, headers } = connection;
  if (kind === 'vertex') return warning(`${name} was not checked.`, 'Try it with "keelson chat".');
  const baseUrl = baseUrlOf(kind, connection.baseUrl)!;
  const { host } = new URL(baseUrl);
  const addressCure = `Check [providers.${name}] base_url, which mostly ends in /v1, and that the server is running.`;
  const variable = name === kind && PRESETS[kind].keys?.[0];
  const keyCure = `Set ${variable ? `${variable} or ` : ''}[providers.${name}] api_key to a valid key.`;
  const ownHeaders = KEY_HEADERS[kind]?.(apiKey ?? '');
  try {
    // OpenRouter shows its models to anyone.
    const response = await send(endpoint(baseUrl, kind === 'openrouter' ? 'key' : 'models').href, {
      headers: { ...ownHeaders, ...bearerHeaders(ownHeaders ? { headers } : connection) },
      redirect: 'manual',
      signal: AbortSignal.timeout(CHECK_TIMEOUT_MS),
    });
    // The body is never shown, since providers repeat the key in it.
    const { status } = response;
    const body = parseJson(await response.text());
    // Gemini and xAI refuse a key with 400.
    if (status === 400 || status === 401)
      return failed(`${name}: ${host} ${apiKey ? 'refuses the key' : 'needs a key'} (${status}).`, keyCure);
    if (status === 403) return warning(`${name}: the key may not list models (403).`, `If calls fail too: ${keyCure}`);
    if (status === 429 || status >= 500)
      return warning(`${name}: ${host} is busy or out of order (${status}).`, 'Check your quota, and try again later.');
    if (!response.ok || !isJsonObject(body))
      return warning(`${name}: ${host} has no list of models there (${status}).`, addressCure);

    const ids = Array.isArray(body.data) ? body.data.filter(isJsonObject).map(({ id }) => id) : undefined;
    const wanted = defaultModel.startsWith(`${name}/`) && defaultModel.slice(name.length + 1);
    // Anthropic's list comes in pages, and leaves aliases out.
    if (wanted && kind !== 'anthropic' && ids?.every((id) => id !== wanted && id !== `${wanted}:latest`))
      return warning(`${name}: ${host} does not list ${wanted}.`, 'Check [model] model_name.');
    return ok(`${name}: ${host} answers${apiKey ? ', and takes the key' : ''}.`);
  } catch (error) {
    return failed(`${name}: cannot reach ${host} (${messageOf((error as Error).cause ?? error)}).`, addressCure);
  }
}
