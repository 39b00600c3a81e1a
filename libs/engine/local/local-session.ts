import {
  type Answer,
  type Answerer,
  type Draft,
  type Ending,
  hasCode,
  type Hold,
  isTransient,
  messageOf,
  type Opener,
  type Progress,
  type SessionEvent,
  type SessionInfo,
  type SourceContext,
  type Tool,
  type Toolset,
  unixTime,
} from '#core';
import type { AgentNode } from '../agent-node.ts';
import { isFailure } from '../child.ts';
import { closeRun, failed, retriesFor } from '../closing.ts';
import { BLOCKED, type Blocked, type Host } from '../execution.ts';
import { openingOf } from '../opening.ts';
import { runAgent } from '../run-agent.ts';
import { type CallRecord, openPauseOf, type RunRecord } from '../run-record.ts';
import { SessionLog } from '../session-log.ts';
import { Wakeups } from '../wakeups.ts';
import { LocalTasks } from './local-tasks.ts';
import { LocalWriter } from './local-writer.ts';

export interface LocalServices {
  agent(name: string): Promise<{ root: AgentNode; toolsets: ReadonlyMap<string, Toolset> }>;
  maxModelCalls: number;
  publish(event: SessionEvent, session: SessionInfo): void;
  /** Awaited before a run's end is stored. If it fails or the process dies, whoever continues the run calls it again. */
  finishing?(session: LocalSession, run: RunRecord, committed: () => Promise<void>): Promise<void>;
}

/** One held session, whose runs execute in this process. Its caller does one thing with it at a time. */
export class LocalSession implements Host {
  readonly session: SessionInfo;
  readonly log: SessionLog;
  readonly maxModelCalls: number;
  readonly wakeups = new Wakeups(true);
  readonly isYielding = false;
  readonly isStalled = false;
  readonly tasks: LocalTasks;
  /** They hear each event once it is stored. */
  readonly listeners = new Set<(event: SessionEvent) => void>();
  private readonly writer: LocalWriter;
  private walking: AbortController | undefined;
  /** The active run was cut off, and clients may have seen the start of a message that it never stored. */
  private wasCut: boolean;

  constructor(
    hold: Hold,
    private readonly services: LocalServices,
    onTaskEnded: () => void,
  ) {
    this.session = hold.session;
    this.maxModelCalls = services.maxModelCalls;
    this.log = new SessionLog(hold.events, hold.state, hold.from);
    this.wasCut = this.log.run?.isWaiting === false;
    const floor = (): number => Math.min(this.log.floor, this.tasks.floor);
    this.writer = new LocalWriter(hold, this.log, floor, (event) => {
      services.publish(event, this.session);
      for (const listener of this.listeners) listener(event);
    });
    this.tasks = new LocalTasks(this, this.writer, (call, context) => this.toolOf(call, context), onTaskEnded);
    this.tasks.recover();
  }

  /** Needs a session without an active run. Returns the new run's id. */
  begin(opener: Opener): string {
    const runId = crypto.randomUUID();
    const drafts = openingOf(this.session.appName, opener);
    this.deliverMessages();
    for (const draft of drafts) this.writer.append(draft, runId);
    return runId;
  }

  /** The active run's call that waits for this pause. */
  pausedCall(pauseId: string): CallRecord | undefined {
    return this.log.run?.calls.values().find((call) => openPauseOf(call)?.id === pauseId);
  }

  answer(answer: Answer, answeredBy: Answerer): void {
    const { place, key } = this.pausedCall(answer.pauseId)!;
    this.append({ type: 'resume', ...place, call: key, answer, answeredBy });
  }

  append(draft: Draft): void {
    const { run } = this.log;
    const event = this.writer.append(draft);
    if (run) this.tasks.notice(event, run);
  }

  /** Takes the active run on until it ends or waits for a person. `signal` cancels it. */
  async advance(signal?: AbortSignal): Promise<void> {
    const { run } = this.log;
    if (!run) return this.committed();
    const walking = (this.walking = new AbortController());
    const stop = AbortSignal.any([walking.signal, this.writer.broken, ...(signal ? [signal] : [])]);
    if (this.wasCut) for (const draft of retriesFor(run, 'The process that ran this stopped.')) this.append(draft);
    this.wasCut = false;
    let result: Ending | Blocked;
    try {
      result = await this.walk(run, stop);
    } catch (error) {
      const wasCancelled = stop.aborted;
      walking.abort(error);
      // After an outage the run is left as it is, to be continued.
      if (!wasCancelled && hasCode(error, 'unavailable')) throw error;
      result = wasCancelled
        ? { status: 'cancelled' }
        : failed(isFailure(error) ? error : { code: 'internal_error', message: messageOf(error) });
    } finally {
      this.wakeups.reset();
    }
    if (result !== BLOCKED) await this.services.finishing?.(this, run, () => this.committed());
    if (result !== BLOCKED) for (const draft of closeRun(run, result)) this.append(draft);
    else if (!run.isWaiting) this.append({ type: 'run.waiting', author: run.started.author, pauses: run.openPauses() });
    await this.committed();
  }

  /** Cancels the run that is advancing now, if any. */
  interrupt(): void {
    this.walking?.abort();
  }

  /** Stores the results of background calls. An idle session answers them, if their tool asks for that. */
  async deliverResults(): Promise<void> {
    const starter = !this.log.run && this.tasks.notifications.find(({ startsTurn }) => startsTurn)?.run.started;
    if (starter) {
      const { author, pins, auth } = starter;
      this.writer.append({ type: 'run.started', author, pins, auth }, crypto.randomUUID());
    }
    this.deliverMessages();
    await (starter ? this.advance() : this.committed());
  }

  async toolOf({ place, functionCall }: CallRecord, context: SourceContext): Promise<Tool | undefined> {
    const { toolsets } = await this.services.agent(this.session.appName);
    const tools = await toolsets.get(place.branch ?? '')?.list(context);
    return tools?.find(({ name }) => name === functionCall.name);
  }

  committed(): Promise<void> {
    return this.writer.committed();
  }

  hasSteering(): boolean {
    return false;
  }

  deliverMessages(): void {
    for (const { draft } of this.tasks.notifications.splice(0)) this.append(draft);
  }

  report(progress: Progress): void {
    this.writer.stream(progress);
  }

  private async walk(run: RunRecord, signal: AbortSignal): Promise<Ending | Blocked> {
    for (;;) {
      signal.throwIfAborted();
      for (const { id, expiresAt = Infinity } of run.openPauses())
        if (expiresAt <= unixTime()) this.answer({ pauseId: id }, { kind: 'expiry' });
      const { root } = await this.services.agent(this.session.appName);
      const { arrivals } = this.wakeups;
      const result = await runAgent(root, { run, host: this, signal }, (event) =>
        isTransient(event) ? this.writer.stream(event) : this.append(event),
      );
      if (result !== BLOCKED) return result;
      signal.throwIfAborted();
      if (arrivals !== this.wakeups.arrivals) continue;
      const awaitsTask = run.calls.values().some((call) => call.started?.task && !call.result);
      if (!awaitsTask) return BLOCKED;
      await this.arrival(signal);
    }
  }

  private async arrival(signal: AbortSignal): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    const wake = (): void => resolve();
    const stopListening = this.wakeups.onArrival(wake);
    signal.addEventListener('abort', wake);
    await promise;
    signal.removeEventListener('abort', wake);
    stopListening();
  }
}
