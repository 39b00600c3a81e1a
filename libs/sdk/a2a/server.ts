import { type AgentCard, formatSSEErrorEvent, formatSSEEvent } from '@a2a-js/sdk';
import { ContentTypeNotSupportedError, RequestMalformedError } from '@a2a-js/sdk/errors';
import { hasCode, isJsonObject, type Json, type JsonObject, KeelsonError } from '#core';
import { A2UI } from '#protocols/a2a/a2ui-extension';
import { cardJson, cardOf } from '#protocols/a2a/card';
import { Call, dispatch, isLegacy, type Outcome } from '#protocols/a2a/dispatch';
import { type Describe, invalidCall, type JsonReply, restError, rpcError } from '#protocols/a2a/error-replies';
import { callFor } from '#protocols/a2a/rest-routes';
import { agentFor, assertMayUse, type Principal } from '#runtime/access';
import type { CompiledAgent } from '#runtime/catalog';
import type { Notice } from '#runtime/outbox';
import type { Owed } from '#store/outbox';
import { pinnedVersion } from '../compiler/origin.ts';
import { Handler } from './handler.ts';
import { notices } from './push.ts';
import type { A2aServices } from './services.ts';

export interface CardRequest {
  agent: string;
  origin: string;
  version: string | undefined;
}

export interface Card {
  json: JsonObject;
  /** Unless the agent is an extension's. */
  savedAt: Date | undefined;
}

export interface A2aRequest extends CardRequest {
  caller: Principal;
  /** The URIs of the extensions that the client asks for. */
  extensions: string[];
  signal: AbortSignal;
  contentType: string | undefined;
  /** Throws if it is not JSON. */
  body(): Json | Promise<Json>;
}

export type A2aReply = (JsonReply | { frames: AsyncIterable<string> }) & { extensions?: string[] };

interface Binding {
  success(result: unknown): unknown;
  failure(error: unknown): JsonReply;
}

/** Every agent's A2A endpoints, short of HTTP. */
export class A2aServer {
  constructor(
    private readonly services: A2aServices,
    private readonly describe: Describe,
  ) {}

  async card(caller: Principal, request: CardRequest): Promise<Card> {
    const agent = await agentFor(this.services.catalog, caller, request.agent);
    assertMayUse(caller, agent, undefined);
    return this.cardFor(caller.tenant, agent, request);
  }

  /** An agent that is not public looks like one that does not exist, and so does its tenant. */
  async publicCard(tenant: string, request: CardRequest): Promise<Card> {
    const agent = await this.services.catalog.current(tenant, request.agent).catch((error: unknown) => {
      if (!(error instanceof KeelsonError) || error.code === 'unavailable') throw error;
    });
    if (agent?.definition.publicCard) return this.cardFor(tenant, agent, request);
    throw new KeelsonError('not_found', 'There is no public card here. An agent has one with "publicCard": true.');
  }

  rpc(request: A2aRequest): Promise<A2aReply> {
    let id: Call['id'] = null;
    const binding: Binding = {
      success: (result) => ({ jsonrpc: '2.0', id, result }),
      failure: (error) => rpcError(error, id, this.describe),
    };
    return this.answer(request, binding, async () => {
      const body = await bodyOf(request);
      id = Call.shape.id.safeParse(isJsonObject(body) ? body['id'] : null).data ?? null;
      const { data: call } = Call.safeParse(body);
      if (!call) throw invalidCall();
      return call;
    });
  }

  rest(request: A2aRequest, verb: string, path: string, query: JsonObject): Promise<A2aReply> {
    const binding: Binding = { success: (result) => result ?? {}, failure: (error) => restError(error, this.describe) };
    return this.answer(request, binding, async () => {
      const fields = verb === 'POST' ? await bodyOf(request) : query;
      if (!isJsonObject(fields)) throw new RequestMalformedError('Send a JSON object.');
      return { jsonrpc: '2.0', id: null, ...callFor(verb, path, fields) };
    });
  }

  notices(entry: Owed): AsyncIterable<Notice> {
    return notices(this.services, entry);
  }

  private async cardFor(tenant: string, agent: CompiledAgent, { origin, version }: CardRequest): Promise<Card> {
    const { name } = agent.root;
    const stored = await this.services.catalog.directory.find(tenant, name);
    const json = cardJson(describeAgent(agent, origin), !version || version.startsWith('0.'));
    return { json, savedAt: stored?.createdAt ? new Date(stored.createdAt * 1000) : undefined };
  }

  private async answer(request: A2aRequest, binding: Binding, read: () => Promise<Call>): Promise<A2aReply> {
    const agent = await agentFor(this.services.catalog, request.caller, request.agent);
    const extensions = request.extensions.includes(A2UI.uri) ? [A2UI.uri] : undefined;
    try {
      const outcome = await this.call(agent, request, await read());
      if ('results' in outcome) return { frames: framesOf(outcome.results, binding), extensions };
      return { status: 200, body: binding.success(outcome.result), extensions };
    } catch (error) {
      return binding.failure(error);
    }
  }

  private call(agent: CompiledAgent, request: A2aRequest, call: Call): Promise<Outcome> {
    const { caller, origin, signal, version, extensions } = request;
    const tenant = isJsonObject(call.params) && call.params['tenant'];
    if (tenant && tenant !== caller.tenant)
      throw new RequestMalformedError('tenant: Leave it out. The credential says the tenant.');
    const visit = {
      caller,
      agent,
      origin,
      signal,
      isLegacy: isLegacy(version, call.method),
      drawsSurfaces: extensions.includes(A2UI.uri),
    };
    return dispatch(new Handler(this.services, visit, describeAgent(agent, origin)), call, visit.isLegacy);
  }
}

function describeAgent({ root, definition, pins }: CompiledAgent, origin: string): AgentCard {
  return cardOf({
    name: root.name,
    description: definition.description,
    version: pinnedVersion(pins, root.name),
    skills: root.type === 'team' ? root.skills : undefined,
    url: `${origin}/api/v1/agents/${root.name}/a2a`,
  });
}

/** JSON is taken under any media type, but what is not JSON is refused by the type that it claims. */
async function bodyOf(request: A2aRequest): Promise<Json> {
  try {
    return await request.body();
  } catch (error) {
    if (!hasCode(error, 'invalid_json') || /json/i.test(request.contentType ?? 'json')) throw error;
    throw new ContentTypeNotSupportedError('Send JSON, as application/json.');
  }
}

async function* framesOf(results: AsyncIterable<unknown>, binding: Binding): AsyncGenerator<string> {
  try {
    for await (const result of results) yield formatSSEEvent(binding.success(result));
  } catch (error) {
    yield formatSSEErrorEvent(binding.failure(error).body);
  }
}
