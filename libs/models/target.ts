import type { Dispatcher } from 'undici';
import type { ModelReply, ModelRequest, ProviderKind } from '#core';
import type { Attempt } from './attempt.ts';

export type Fetch = typeof globalThis.fetch;

export interface Network {
  /** Preferred where it is given, being much cheaper than `fetch`. */
  dispatcher?: Dispatcher;
  fetch: Fetch;
}

/** A provider with its credentials resolved. */
export interface Connection {
  name: string;
  kind: ProviderKind;
  baseUrl?: string;
  apiKey?: string;
  headers?: Record<string, string>;
  project?: string;
  location?: string;
  serviceAccount?: string;
  /** Only the operator's providers may use the credentials of the machine. */
  owner: 'operator' | 'tenant';
  network: Network;
}

/** `usage.cost` is the provider's own figure, if it gave one. `usage` is absent if it counted nothing. */
export type Completion = Omit<ModelReply, 'model' | 'usage'> & Partial<Pick<ModelReply, 'usage'>>;

/** Makes one try at a request, and streams its tokens into `attempt`. */
export type Caller = (request: ModelRequest, attempt: Attempt) => Promise<Completion>;

/** US dollars per million tokens. */
export interface Price {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
}

/** One model at one provider, with an agent's settings bound. */
export interface Target {
  /** "provider/model-id" */
  name: string;
  /** Of its provider, unless that is an extension's. */
  kind?: ProviderKind;
  /** What metrics call it. Never a name that a tenant chose. */
  labels: readonly [provider: string, model: string];
  call: Caller;
  contextWindow(): Promise<number | undefined>;
  price?: Price;
  /** It is the operator who pays, and neither the operator nor the provider says how much. */
  lacksPrice: boolean;
  maxOutputTokens?: number;
  /** Struck from every error. */
  secrets: readonly string[];
}
