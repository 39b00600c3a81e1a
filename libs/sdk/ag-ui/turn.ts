import type { SessionEvent, StoredEvent } from '#core';
import type { NewRun, Plan } from '#protocols/ag-ui/server/plan';
import type { RunEnd } from '#protocols/ag-ui/server/thread-stream';
import type { Translator } from '#protocols/ag-ui/server/translator';
import type { Principal } from '#runtime/access';
import type { AgentCatalog } from '#runtime/catalog';
import type { RunStream } from '#runtime/live/run-stream';
import type { RunHandle } from '#runtime/run-handle';
import type { Session } from '#store/session';
import { hash } from 'node:crypto';
import { takesReply } from '#core';
import type { ThreadLog, ThreadLogs } from './logs.ts';
import type { Pauses, Runner, Runs, SessionEvents, Sessions, Store } from '../service-parts.ts';

export interface ThreadServices {
  store: Store;
  catalog: AgentCatalog;
  sessions: Sessions;
  events: SessionEvents;
  runner: Runner;
  runs: Runs;
  pauses: Pauses;
}

export interface Subject {
  caller: Principal;
  session: Session;
  log: ThreadLog;
  thread: Translator;
  plan: Plan;
}

/** Carries out a request's plan, and yields every event of the session from where the thread stood, with no gap. */
export class Turn implements AsyncIterable<SessionEvent[]> {
  /** The last event of the run that was followed. */
  end: RunEnd | undefined;
  private stream: RunStream | undefined;
  private isClosed = false;
  private isCancelled = false;

  constructor(
    private readonly subject: Subject,
    private readonly services: ThreadServices,
    private readonly logs: ThreadLogs,
  ) {}

  get runId(): string | undefined {
    return this.stream?.runId;
  }

  /** It neither starts nor resumes a run. */
  get onlyReads(): boolean {
    return this.subject.plan.onlyReads;
  }

  /** Returns the handle of the run that it starts, if it starts one now. */
  async begin(): Promise<RunHandle | undefined> {
    const { caller, session, log, thread, plan } = this.subject;
    const { events, pauses, runs } = this.services;
    const active = thread.run?.finished ? undefined : thread.run?.started.runId;
    if (active !== undefined && plan.answers.length > 0) {
      if (plan.stateDelta) await events.changeState(caller, session.id, plan.stateDelta);
      this.stream = (await pauses.resume(caller, active, plan.answers)).stream;
    } else if (plan.run) {
      return this.start(plan.run);
    } else if (active !== undefined) {
      this.stream = (await runs.follow(caller, active, log.events.length)).stream;
    }
    return undefined;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<SessionEvent[], void, void> {
    const { session, log, plan } = this.subject;
    try {
      if (this.stream) yield* this.follow(this.stream);
      if (!plan.run || plan.answers.length === 0 || this.isClosed) return;
      yield* this.follow((await this.start(plan.run)).stream);
    } finally {
      this.logs.remember(session, log);
    }
  }

  close(): void {
    this.isClosed = true;
    this.stream?.close();
  }

  async cancel(): Promise<void> {
    this.isCancelled = true;
    if (this.stream && !this.stream.isOver) await this.services.runs.cancel(this.subject.caller, this.stream.runId);
  }

  private async start(run: NewRun): Promise<RunHandle> {
    const { caller, session, thread, plan } = this.subject;
    const { runner, runs } = this.services;
    const { pauses } = thread.calls;
    // The session would take the message as the reply to a lone question.
    if (!plan.mayReply && pauses.size === 1 && pauses.values().some(({ pause }) => takesReply(pause)))
      await runs.cancel(caller, thread.run!.started.runId);
    const { appName, userId } = session;
    const stateDelta = plan.answers.length > 0 ? undefined : plan.stateDelta;
    const handle = await runner.start(
      caller,
      session.id,
      { ...run, stateDelta, appName, userId },
      keyOf(run, thread.log),
    );
    this.stream = handle.stream;
    if (this.isClosed) this.close();
    if (this.isCancelled) await this.cancel();
    return handle;
  }

  /** A run's stream leaves out its own message, other runs, and whatever came before it began. */
  private async *follow(stream: RunStream): AsyncGenerator<SessionEvent[], void, void> {
    const { session, log } = this.subject;
    const passed = stream.keepEvents();
    let next = 0;
    for await (const batch of stream) {
      const from = log.events.length;
      if (passed[0] && passed[0].seq > from + 1) await this.logs.extend(session, log, passed[0].seq - 1);
      const events: SessionEvent[] = log.events.slice(from);
      const add = (event: StoredEvent): void => {
        if (event.seq <= log.events.length) return;
        log.events.push(event);
        log.chars += JSON.stringify(event).length;
        events.push(event);
      };
      for (const { event } of batch) {
        if (!('seq' in event)) events.push(event);
        else while (next < passed.length && passed[next]!.seq <= event.seq) add(passed[next++]!);
        if (event.type === 'run.finished' || event.type === 'run.waiting') this.end = event;
      }
      yield events;
    }
  }
}

/**
 * The log cannot show a message that is still queued, or a twin of the request that is on its way, so the start is
 * idempotent. A message that was cancelled in the queue never reached the log, and may be sent again.
 */
function keyOf({ messageId }: NewRun, log: readonly StoredEvent[]): string {
  const since = log.findLast(
    (event) => event.type === 'run.finished' && (messageId === undefined || event.status === 'cancelled'),
  );
  return `ag-ui:${hash('sha256', `${since?.seq} ${messageId}`, 'base64url')}`;
}
