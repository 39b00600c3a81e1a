import type { StoredEvent } from './events.ts';
import type { Usage } from './usage.ts';
import type { Source } from './model.ts';
import type { Json, JsonObject } from './json.ts';
import type { Approval, PauseRequest } from './pause.ts';
import type { Action } from './permission.ts';
import type { CallOptions } from './call-options.ts';

/** What a model is told about a tool. */
export interface ToolSpec {
  name: string;
  description: string;
  inputSchema: JsonObject;
}

export interface SessionInfo {
  id: string;
  /** Unlike `id`, never used again after the session is deleted. */
  key: string;
  appName: string;
  userId: string;
}

/** Who started the run, from their credential. */
export interface Auth {
  userId: string;
  claims: JsonObject;
}

export interface SourceContext {
  session: SessionInfo;
  auth: Auth;
  signal: AbortSignal;
  /** No event after this `seq` has saved an artifact, so a list of tools that depends on them holds while this does. */
  artifactsAt?: number;
}

export interface ToolContext extends SourceContext {
  runId: string;
  /** On a worker: the versions of the agents that the run began with. */
  pins?: Record<string, number>;
  /** The same for every attempt at one call. */
  idempotencyKey: string;
  /** Writes are stored with the call's result, and dropped if it fails. */
  state: { get(key: string): Json | undefined; all(): JsonObject; set(key: string, value: Json): void };
  /** Streamed to clients, not stored in the log. */
  progress(update: Json): void;
  /**
   * Returns a person's answer. Until there is one it throws, and the call later runs again from its start, so call it
   * before any side effect and let the error pass. Only inline calls can ask.
   */
  ask(request: PauseRequest): Json;
  /** Ends this agent and its nearest loop after this step. */
  exitLoop(): void;
  /** The session's log, as far back as compaction has kept it at hand. */
  history(): Promise<readonly StoredEvent[]>;
  /** Records, with the call's result, that it saved this version of an artifact. */
  noteArtifact?(name: string, version: number): void;
  /** Records what the result was drawn from. The agent's answer lists it among its sources. */
  noteSources?(sources: readonly Source[]): void;
  /** Adds what the call spent on a model to the run's usage. */
  noteUsage?(usage: Usage): void;
  /** Present under a policy. Throws `denied` for an action that the call did not state and that is not allowed outright. */
  permit?(action: Action): void;
}

export type Verdict =
  | { decision: 'allow' }
  | ({ decision: 'ask'; reason?: string } & Approval)
  | { decision: 'deny'; reason: string };

/**
 * A thrown error goes back to the model as `tool_error`, or under its own code if it is a `KeelsonError`. A tool throws
 * the code `outcome_unknown` when its request may have been acted on, and `unreachable` when trying again could help.
 */
export interface Tool extends ToolSpec, CallOptions {
  /** Its calls and results stay in the prompt when older messages are compacted. */
  pinned?: boolean;
  /** It came with an extension's agent, and no grant of tools reaches it. */
  isPrivate?: true;
  /** Says what is wrong with the arguments, if anything. */
  check(args: JsonObject): string | undefined | Promise<string | undefined>;
  /** What the call is about to do, for policies to judge. */
  actions?(args: JsonObject, context: SourceContext): readonly Action[] | Promise<readonly Action[]>;
  /** The call may destroy data, so it asks unless a rule allows it or its entry sets `needsApproval`. */
  destructive?: boolean;
  /** Asked before each dispatch, in addition to `needsApproval`. */
  authorize?(args: JsonObject, context: SourceContext): Verdict | Promise<Verdict>;
  execute(args: JsonObject, context: ToolContext): unknown;
}

/** All of an agent's tools, with unique names and in a stable order. Asked before each step, so it must be cheap. */
export interface Toolset {
  list(context: SourceContext): readonly Tool[] | Promise<readonly Tool[]>;
}
