import { type CodeAgent, KeelsonError, type RemoteDefinition, type RemotePeer } from '#core';
import type { CodeNode } from '#engine/agent-node';
import type { Receivers } from '#store/outbox';
import { faultWithin } from '#tools/entry-fault';
import { assertSettable, resolveHeaders } from '#tools/headers';
import { agentWithoutEchoes } from '#tools/redaction';
import { httpUrl } from '#tools/request';
import { inField, type Position, type Tree } from './position.ts';

const CLIENTS: Record<RemoteDefinition['protocol'], (peer: RemotePeer, outbox?: Receivers) => Promise<CodeAgent>> = {
  'ag-ui': async (peer) => (await import('#protocols/ag-ui/remote')).agUiAgent(peer),
  a2a: async (peer, outbox) => (await import('#protocols/a2a/remote')).a2aAgent(peer, outbox),
};

export async function compileRemote(
  { protocol, url, headers }: RemoteDefinition,
  at: Position,
  { parts }: Tree,
): Promise<CodeNode> {
  const { egress, secrets, artifacts, receivers } = parts.services(at.tenant);
  try {
    assertSettable(headers);
  } catch (error) {
    throw faultWithin(at.path, error);
  }
  const peer: RemotePeer = {
    url: inField(at, 'url', () => httpUrl(url)).href,
    fetch: egress.fetch,
    headers: (auth) => resolveHeaders(headers, secrets, auth),
  };
  return {
    type: 'code',
    name: at.name,
    agent: agentWithoutEchoes(await CLIENTS[protocol](peer, receivers)),
    children: [],
    artifacts,
    llm: () => Promise.reject(new KeelsonError('agent_error', 'A remote agent has no model here.')),
  };
}
