import { Agent, fetch, type RequestInit } from 'undici';
import {
  type Artifacts,
  faultAt,
  isGranted,
  KeelsonError,
  messageOf,
  type Meter,
  type Model,
  type ModelSettings,
  OWN_PROVIDER,
  type Path,
  type Providers,
  type Secrets,
  type Tenant,
} from '#core';
import { WindowCache } from '#models/context-windows';
import { defaultModelOf, type ModelConfig, operatorConnections, setUpHint } from '#models/operator-providers';
import { customProvider, type CustomProvider, presetProvider, type Provider } from '#models/provider';
import { resilientModel, type RetryPolicy } from '#models/resilient-model';
import { demoModel } from '#models/scripted/demo-model';
import type { Fetch, Network, Price, Target } from '#models/target';
import { tenantConnection } from '#models/tenant-provider';
import type { Environment } from '#platform/config/file';
import type { Egress } from '#platform/egress';
import { observedModel } from '../observability/observed-model.ts';

/** The part of an extension's default export that concerns models. */
export interface ModelExtension {
  /** By the name before the slash: a Keelson model, one of the AI SDK's, or a function from a model's id to either. */
  providers?: Record<string, CustomProvider>;
  /** Replaces the HTTP transport of the operator's providers. */
  fetch?: Fetch;
}

export interface TenantServices {
  secrets: Secrets;
  egress: Egress;
  providers: Providers;
  artifacts: Artifacts;
  meter?: Meter;
}

interface Options {
  config: ModelConfig;
  env: Environment;
  extensions: readonly ModelExtension[];
  services: (tenant: Tenant) => TenantServices;
}

/** A provider, and the name that its prices are listed under, if the operator's table applies to it. */
interface Found {
  provider: Provider;
  pricedAs: string | undefined;
  /** Tells a tenant's own provider from all others, and from itself before a change. */
  identity?: string;
}

const SCRIPTED = { ...customProvider('scripted', demoModel), tellsCost: true };

/** Turns the model that an agent names into one that can be called. */
export class ModelAssembly {
  readonly defaultModel: string;
  readonly #options: Options;
  /** Each attempt has its own clocks. Calls come seconds apart, so connections are kept for longer than by default. */
  readonly #pool = new Agent({ keepAliveTimeout: 30_000, headersTimeout: 0, bodyTimeout: 0 });
  readonly #providers = new Map<string, Provider>();
  readonly #windows = new WindowCache();

  constructor(options: Options) {
    const { config, env, extensions } = options;
    this.#options = options;
    const network = this.#network();
    for (const [name, connection] of operatorConnections(config, env)) {
      this.#providers.set(name, presetProvider({ ...connection, network }));
    }
    for (const [name, custom] of extensions.flatMap(({ providers = {} }) => Object.entries(providers))) {
      this.#providers.set(name, customProvider(name, custom));
    }
    this.defaultModel = defaultModelOf(config, env);
    const { provider } = config.model;
    if (provider && provider !== 'scripted' && !this.#providers.has(provider)) {
      throw new KeelsonError(
        'invalid_config',
        `model.provider: No provider "${provider}". Add [providers.${provider}].`,
      );
    }
  }

  async modelFor(tenant: Tenant, settings: ModelSettings, path: Path): Promise<Model> {
    const services = this.#options.services(tenant);
    const targets: Target[] = [];
    for (const [index, name] of [settings.model ?? this.defaultModel, ...(settings.fallbacks ?? [])].entries()) {
      try {
        targets.push(await this.#target(name, settings, tenant, services));
      } catch (error) {
        if (!(error instanceof KeelsonError) || error.code === 'unavailable') throw error;
        throw faultAt(error.code, index === 0 ? [...path, 'model'] : [...path, 'fallbacks', index - 1], error.message);
      }
    }
    const { artifacts, meter } = services;
    const model = resilientModel({ targets, policy: this.#policy(settings), artifacts, meter });
    return observedModel(model, { tenant: tenant.id, settings, targets });
  }

  /** Also cuts the calls in flight. */
  close(): Promise<void> {
    return this.#pool.destroy();
  }

  #network(): Network {
    const replacement = this.#options.extensions.findLast((extension) => extension.fetch)?.fetch;
    if (replacement) return { fetch: replacement };
    const dispatcher = this.#pool;
    const pooled = (url: string, init?: RequestInit): unknown => fetch(url, { ...init, dispatcher });
    return { dispatcher, fetch: pooled as Fetch };
  }

  async #target(name: string, settings: ModelSettings, tenant: Tenant, services: TenantServices): Promise<Target> {
    const [, providerName, modelId] = /^([^/]+)\/(.+)$/.exec(name) ?? [];
    if (!providerName || !modelId) {
      throw new KeelsonError('unknown_provider', `Write the model as "provider/model-id", not "${name}".`);
    }
    const { provider, pricedAs, identity } = await this.#find(providerName, tenant, services);
    const price = pricedAs === undefined ? undefined : this.#price(pricedAs, modelId);
    const isConfigured = name === this.defaultModel || Object.hasOwn(this.#options.config.prices, name);
    const key = JSON.stringify([name, identity]);
    const contextWindow: Target['contextWindow'] = () => this.#windows.get(key, () => provider.contextWindow(modelId));
    try {
      return {
        name,
        price,
        lacksPrice: !price && !provider.tellsCost && identity === undefined,
        maxOutputTokens: settings.maxOutputTokens,
        kind: provider.kind,
        labels: identity === undefined ? [providerName, isConfigured ? modelId : '_other'] : ['_tenant', '_other'],
        call: provider.bind(modelId, settings),
        contextWindow,
        secrets: provider.secrets,
      };
    } catch (error) {
      throw error instanceof KeelsonError ? error : new KeelsonError('invalid_model', messageOf(error));
    }
  }

  /** A tenant's own provider hides the operator's of the same name. */
  async #find(name: string, tenant: Tenant, { providers, secrets, egress }: TenantServices): Promise<Found> {
    if (name === 'scripted') return { provider: this.#providers.get(name) ?? SCRIPTED, pricedAs: name };
    const own = await providers.find(name);
    if (own) {
      const provider = presetProvider({ ...(await tenantConnection(name, own, secrets)), network: egress });
      const identity = `${tenant.id} ${own.kind} ${own.baseUrl}`;
      return { provider, pricedAs: own.baseUrl === undefined ? own.kind : undefined, identity };
    }
    const mayUse = (known: string): boolean =>
      known.startsWith(OWN_PROVIDER) ? tenant.isInExtension === true : isGranted(tenant.grants.providers, known);
    const provider = mayUse(name) ? this.#providers.get(name) : undefined;
    if (provider) return { provider, pricedAs: name };
    const known = [...this.#providers.keys().filter(mayUse), 'scripted'].join(', ');
    throw new KeelsonError(
      'unknown_provider',
      `No provider "${name}". ${setUpHint(name)}. Or add your own with PUT /providers/${name}, or use: ${known}.`,
    );
  }

  #price(provider: string, modelId: string): Price | undefined {
    const { prices } = this.#options.config;
    const row = prices[`${provider}/${modelId}`] ?? prices[`${provider}/*`];
    return row && { input: row.input, output: row.output, cacheRead: row.cache_read, cacheWrite: row.cache_write };
  }

  #policy({ timeouts }: ModelSettings): RetryPolicy {
    const { model } = this.#options.config;
    return {
      maxAttempts: model.max_attempts,
      delayMs: model.retry_delay_seconds * 1000,
      maxDelayMs: model.max_retry_delay_seconds * 1000,
      firstTokenMs: timeouts?.firstTokenMs ?? model.first_token_seconds * 1000,
      silenceMs: timeouts?.silenceMs ?? model.silence_seconds * 1000,
    };
  }
}
