import { type Answerer, type Auth, type JsonObject, KeelsonError, notFound, type Pause, type SessionInfo } from '#core';
import type { AgentCatalog, CompiledAgent } from './catalog.ts';

/** Who is calling, from their credential and nothing else. */
export type Principal = { tenant: string } & (
  | { kind: 'key'; keyId: string }
  /** A `delegate` is an agent tool that acts for the user who started its run. */
  | { kind: 'user' | 'approver' | 'delegate'; userId: string; claims: JsonObject }
);

export function owns(caller: Principal, session: SessionInfo): boolean {
  return caller.kind === 'key' || caller.userId === session.userId;
}

/** The user that a request is about. A token can only be about its own. */
export function actingUser(caller: Principal, named: string | undefined): string | undefined {
  if (caller.kind === 'key') return named;
  if (named === undefined || named === caller.userId) return caller.userId;
  throw new KeelsonError('forbidden', 'userId: This token is for another user.');
}

export function requiredUser(caller: Principal, named: string | undefined): string {
  const userId = actingUser(caller, named);
  if (userId === undefined) throw new KeelsonError('invalid_request', "userId: Required with a tenant's key.");
  return userId;
}

/** Why an agent does not compile tells of its definition, which is not for an end user to read. */
export async function agentFor(catalog: AgentCatalog, caller: Principal, name: string): Promise<CompiledAgent> {
  try {
    return await catalog.current(caller.tenant, name);
  } catch (error) {
    if (caller.kind === 'key' || !(error instanceof KeelsonError) || error.code === 'unavailable') throw error;
    if (error.code === 'not_found') throw notFound('agent', name);
    throw new KeelsonError(
      error.code,
      `The agent "${name}" cannot run now. A request with the tenant's key is told why.`,
    );
  }
}

export function assertMayUse(caller: Principal, agent: CompiledAgent, stateDelta: JsonObject | undefined): void {
  if (caller.kind === 'key' || caller.kind === 'delegate') return;
  if (!agent.endUsers) {
    throw new KeelsonError(
      'forbidden',
      `The agent "${agent.root.name}" is not open to end users. Its definition needs "endUsers": true.`,
    );
  }
  const key = Object.keys(stateDelta ?? {}).find((name) => !agent.clientWritable.includes(name));
  if (key !== undefined) {
    throw new KeelsonError(
      'forbidden',
      `An end user may not write the state key "${key}". It is not in the agent's "clientWritable".`,
    );
  }
}

export function mayAnswer(caller: Principal, pause: Pause, session: SessionInfo): boolean {
  return pause.by === 'staff' ? caller.kind === 'key' || caller.kind === 'approver' : owns(caller, session);
}

export function authOf(caller: Principal, session: SessionInfo): Auth {
  return { userId: session.userId, claims: caller.kind === 'key' ? {} : caller.claims };
}

export function answererOf(caller: Principal): Answerer & { kind: Exclude<Answerer['kind'], 'expiry'> } {
  if (caller.kind === 'key') return { kind: 'key', id: caller.keyId };
  return { kind: caller.kind === 'approver' ? 'approver' : 'user', id: caller.userId };
}
