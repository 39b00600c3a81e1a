import type { z } from 'zod';
import {
  type AgentContext,
  type Artifact,
  type ArtifactInfo,
  type Json,
  type JsonObject,
  type ModelSettings,
  NewArtifactName,
  parseWith,
  type StepOptions,
  textOf,
  type ToolContext,
} from '#core';
import { stateAccess } from '#engine/invocation';
import { type CallContext, sessionArtifacts } from '#tools/artifacts/session-artifacts';
import type { Agent } from './parts.ts';
import { jsonSchemaOf } from './settings.ts';

type StepContext = Omit<CallContext, 'tenantId'>;

type Generation = ModelSettings & { instruction?: string };

interface FileContent {
  mimeType: string;
  data: string | Uint8Array;
}

/** A value that is the same after it has been stored as JSON. */
type Storable<Value> = Value extends Json | undefined | void
  ? Value
  : Value extends bigint | symbol | ((...args: never[]) => unknown)
    ? never
    : { [Key in keyof Value]: Storable<Value[Key]> };

type Shared =
  | 'session'
  | 'auth'
  | 'signal'
  | 'runId'
  | 'request'
  | 'conversation'
  | 'state'
  | 'write'
  | 'progress'
  | 'emit';

/** After a crash, a handler runs again from its start. What it did through `step`, `generate` and `consult` is not repeated. */
export interface HandlerContext extends Pick<AgentContext, Shared> {
  /** The text of `request`. */
  text: string;
  /** Like `state`, but kept only from `onRequest` to the end of this task, and never shown to clients. */
  task: ToolContext['state'];
  /** Does `work` once, and gives its stored result from then on. Clients see the result, as they see a tool's. */
  step<Result>(
    name: string,
    work: (context: StepContext) => (Result & Storable<Result>) | Promise<Result & Storable<Result>>,
    options?: StepOptions,
  ): Promise<Result extends void ? null : Result>;
  generate<Schema extends z.ZodType>(
    prompt: string,
    options: Generation & { output: Schema },
  ): Promise<z.output<Schema>>;
  generate(prompt: string, options?: Generation): Promise<string>;
  /** Runs one of this agent's `agents`, which sees only `request`, and returns its answer. */
  consult(agent: Agent | string, request: string): Promise<Json>;
  /** A step: the run lists the version that it saves. */
  saveArtifact(name: string, content: FileContent): Promise<ArtifactInfo>;
  loadArtifact(name: string, version?: number): Promise<Artifact | undefined>;
  /** Shows clients a piece of an artifact that is still being made. */
  sendArtifactPart(name: string, part: FileContent & { append?: boolean; last?: boolean }): void;
}

/** `task` gathers the changes to the task's state, on top of `kept`. */
export function handlerContext(
  context: AgentContext,
  defaultModel: string | undefined,
  kept: JsonObject,
  task: { stateDelta?: JsonObject },
): HandlerContext {
  const { session, auth, signal, runId, request, state, artifacts } = context;
  const step = <Result>(name: string, work: (call: StepContext) => unknown, options?: StepOptions): Promise<Result> =>
    context.step(
      name,
      (call) => work({ ...call, artifacts: sessionArtifacts(artifacts, call) }),
      options,
    ) as Promise<Result>;
  const generate = async (prompt: string, options: Generation & { output?: z.ZodType } = {}): Promise<unknown> => {
    const { output, model = defaultModel, ...settings } = options;
    const answer = await context.generate({ ...settings, model, outputSchema: jsonSchemaOf(output) }, prompt);
    return output ? parseWith(output, answer, 'invalid_output') : answer;
  };
  return {
    session,
    auth,
    signal,
    runId,
    request,
    state,
    text: textOf(request.parts),
    task: stateAccess(() => kept, task),
    step,
    generate: generate as HandlerContext['generate'],
    conversation: () => context.conversation(),
    write: (text, kind) => context.write(text, kind),
    progress: (update) => context.progress(update),
    emit: (name, value) => context.emit(name, value),
    consult: (agent, message) => context.consult(typeof agent === 'string' ? agent : agent.name, message),
    // A repeat adds at worst a second version with the same bytes.
    saveArtifact: (name, { mimeType, data }) =>
      step(
        'save_artifact',
        (call) => call.artifacts.save(parseWith(NewArtifactName, name), { mimeType, data: Buffer.from(data) }),
        {
          idempotent: true,
        },
      ),
    loadArtifact: (name, version) => artifacts.load(session, name, version),
    sendArtifactPart: (name, { mimeType, data, append = false, last = false }) => {
      const body: JsonObject =
        typeof data === 'string' ? { text: data } : { data: Buffer.from(data).toString('base64') };
      context.emit('artifact.part', { name, mimeType, ...body, append, last });
    },
  };
}
