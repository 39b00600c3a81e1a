import { z } from 'zod';
import {
  type AgentDefinition,
  Answer,
  type Artifact,
  type JsonObject,
  KeelsonError,
  keysIn,
  notFound,
  parseWith,
  type PromptMessage,
  renderJson,
  type Run,
  toJson,
  type ToolContext,
  type WireEvent,
} from '#core';
import { LocalHost } from '#engine/local/local-host';
import { rootTranscript } from '#engine/local/root-transcript';
import { assemble, type Assembly, type AssemblyOptions } from './assembly.ts';
import { eventOf, notify, type Observer, warn } from './observers.ts';
import { type Agent, asAgent } from './parts.ts';
import { assertSame, type Message, requestOf, type RunOptions } from './run-request.ts';
import { type RunStream, streamOf } from './run-stream.ts';
import { resumeRun, sendMessage } from './turns.ts';

export interface RunnerOptions extends AssemblyOptions {
  observers?: readonly Observer[];
}

export interface SessionView {
  sessionId: string;
  appName: string;
  userId: string;
  state: JsonObject;
  events: WireEvent[];
  /** The conversation as the root agent's model would be sent it. Another run takes it as its `transcript`. */
  transcript: PromptMessage[];
}

/** Runs an agent in this process, on the server's own engine. */
export class Runner implements AsyncDisposable {
  readonly #agent: Agent;
  readonly #options: RunnerOptions;
  #opened: Promise<Assembly & { host: LocalHost }> | undefined;
  #closed: Promise<void> | undefined;

  constructor(agent: Agent | AgentDefinition, options: RunnerOptions = {}) {
    this.#agent = asAgent(agent);
    this.#options = options;
  }

  /** Ends when the run does, or waits for a person. A run that fails is a result; only a refused message is thrown. */
  run(message: Message, options: RunOptions = {}): RunStream {
    return streamOf(async (push) => this.#send(await this.#open(), this.#agent.name, message, options, push));
  }

  /** Answers pauses. Without answers, it continues a run that a crash left unfinished. */
  resume(sessionId: string, answers: readonly Answer[] = [], { signal }: Pick<RunOptions, 'signal'> = {}): RunStream {
    return streamOf(async (push) => {
      const checked = parseWith(z.object({ answers: z.array(Answer) }), toJson({ answers })).answers;
      const { host, agent } = await this.#open();
      // An agent that this process lacks, or cannot compile, must not cost the session its run.
      return host.withSession(sessionId, async (held) => {
        await agent(held.session.appName);
        return resumeRun({ held, signal, push }, checked);
      });
    });
  }

  /** Cancels the session's run, whether it is under way or waiting. */
  async cancel(sessionId: string): Promise<void> {
    const { host } = await this.#open();
    host.interrupt(sessionId);
    await host.withSession(sessionId, (held) => held.advance(AbortSignal.abort()));
  }

  async session(sessionId: string): Promise<SessionView> {
    const { storage } = await this.#open();
    const record = await storage.journal.read(sessionId);
    if (!record) throw notFound('session', sessionId);
    const { session, state, events } = record;
    const { appName, userId } = session;
    return { sessionId, appName, userId, state, events: events.map(eventOf), transcript: rootTranscript(events) };
  }

  async artifact(sessionId: string, name: string, version?: number): Promise<Artifact | undefined> {
    const { storage } = await this.#open();
    const record = await storage.journal.read(sessionId);
    return record && storage.artifacts.load(record.session, name, version);
  }

  /** With its artifacts, its workspace, and what was remembered from it. */
  async deleteSession(sessionId: string): Promise<void> {
    const assembly = await this.#open();
    await assembly.host.delete(sessionId, (session) => assembly.forget(session));
  }

  /** Resolves when no run and no background call is under way. */
  async idle(): Promise<void> {
    await (await this.#opened)?.host.idle();
  }

  /** Waits until it is idle, then closes its connections and files. */
  close(): Promise<void> {
    return (this.#closed ??= (async (): Promise<void> => {
      const opened = await this.#opened?.catch(() => undefined);
      await opened?.host.idle();
      await opened?.close();
    })());
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #open(): Promise<Assembly & { host: LocalHost }> {
    if (this.#closed)
      return Promise.reject(new KeelsonError('runner_closed', 'This runner is closed. Make a new one.'));
    return (this.#opened ??= this.#assemble().catch((error: unknown) => {
      this.#opened = undefined;
      throw error;
    }));
  }

  async #assemble(): Promise<Assembly & { host: LocalHost }> {
    const { observers = [], ...options } = this.#options;
    const assembly = await assemble(this.#agent, options, (_tenant, ...call) => this.#delegate(...call));
    const host = new LocalHost(assembly.storage.journal, {
      agent: (name) => assembly.agent(name),
      maxModelCalls: assembly.config.limits.model_calls_per_run,
      publish: (event, session) => notify(observers, event, session),
      trouble: (error) => warn('A session could not be brought up to date', error),
      async finishing({ session, log }, { id }, committed) {
        if (!(await assembly.agent(session.appName)).indexesMemory) return;
        await committed();
        await assembly.storage.memory.add(
          session,
          log.events.filter(({ runId }) => runId === id),
        );
      },
    });
    return { ...assembly, host };
  }

  #send(
    opened: Assembly & { host: LocalHost },
    appName: string,
    given: Message,
    { signal, ...options }: RunOptions,
    push: (event: WireEvent) => void,
  ): Promise<Run> {
    const {
      message,
      sessionId,
      userId,
      claims,
      stateDelta,
      transcript: prelude,
      clientTools,
    } = requestOf(given, options);
    const prepare = async (): Promise<void> => {
      signal?.throwIfAborted();
      await opened.agent(appName);
      await opened.storage.journal.create({ id: sessionId, appName, userId: userId ?? 'user' });
    };
    return opened.host.withSession(
      sessionId,
      (held) => {
        assertSame(held.session, appName, userId);
        const auth = { userId: held.session.userId, claims };
        return sendMessage(
          { held, signal, push },
          { pins: {}, auth, content: message, stateDelta, prelude, options: { clientTools } },
        );
      },
      prepare,
    );
  }

  /** An agent tool that is not inline gets a session of its own, named by its call, so a second attempt rejoins the first. */
  async #delegate(
    agent: string,
    args: JsonObject,
    { idempotencyKey, auth, state, signal }: ToolContext,
  ): Promise<JsonObject> {
    const opened = (await this.#opened)!;
    const sessionId = `task:${idempotencyKey}`;
    const push = (): void => {};
    const options = { sessionId, ...auth, stateDelta: keysIn(state.all(), 'session', 'temp'), signal };
    const run = await ((
      await opened.storage.journal.read(sessionId)
    )?.events.length
      ? opened.host.withSession(sessionId, (held) => resumeRun({ held, signal, push }, []))
      : this.#send(opened, agent, renderJson(args['request'] ?? ''), options, push));
    if (run.status === 'completed') return { result: run.output ?? null };
    throw new KeelsonError(
      'agent_failed',
      run.error?.message ?? `The run of "${agent}" is ${run.status}, in the session "${sessionId}".`,
    );
  }
}
