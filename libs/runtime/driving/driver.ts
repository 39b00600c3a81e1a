import {
  type Draft,
  type Ending,
  hasCode,
  isTransient,
  KeelsonError,
  type Progress,
  type StoredEvent,
  unixTime,
} from '#core';
import { isFailure } from '#engine/child';
import { closeRun, failed, retriesFor } from '#engine/closing';
import { BLOCKED, type Blocked, type Host } from '#engine/execution';
import { runAgent } from '#engine/run-agent';
import type { RunRecord } from '#engine/run-record';
import { SessionLog } from '#engine/session-log';
import { Wakeups } from '#engine/wakeups';
import { metrics } from '#platform/telemetry/metrics';
import { traceIdOf, tracing } from '#platform/telemetry/tracing';
import type { Claim } from '#store/journal/journal';
import type { Session } from '#store/session';
import { setTimeout as sleep } from 'node:timers/promises';
import { v7 as newRunId } from 'uuid';
import type { CompiledAgent } from '../catalog.ts';
import type { Feed } from '../live/feed.ts';
import { persist } from '../persistence.ts';
import type { DriverServices } from './driver-services.ts';
import { InboxReader } from './inbox-reader.ts';
import { indexRun } from './indexing.ts';
import { Mailbox } from './mailbox.ts';
import { PastReader } from './past-reader.ts';
import { spanIn } from './run-spans.ts';
import { RunWatch } from './run-watch.ts';
import { Fenced, Writer } from './writer.ts';

type Result = Ending | Blocked;

const CANCELLED = new KeelsonError('cancelled', 'The run was cancelled.');

/** Works on one session under one lease: continues its run, begins the queued ones, and lets go when nothing can move. */
export class Driver implements Host {
  readonly log: SessionLog;
  readonly past: PastReader;
  readonly maxModelCalls: number;
  isYielding = false;
  readonly wakeups = new Wakeups(true);
  /** Of the active run, once it has been walked here. */
  private agent: CompiledAgent | undefined;
  private readonly watch: RunWatch;
  private readonly writer: Writer;
  private readonly mailbox: Mailbox;
  private readonly inbox: InboxReader;
  /** When a blocked run's next timeout is due. */
  private wakeAt: number | undefined;
  private walk: AbortController | undefined;

  /** `opening` was stored with the claim. */
  constructor(
    readonly session: Session,
    private readonly claim: Claim,
    opening: readonly StoredEvent[],
    feed: Feed,
    private readonly services: DriverServices,
  ) {
    const { store, feeds, tasks, limits } = services;
    this.maxModelCalls = limits.modelCalls;
    this.log = new SessionLog(claim.history.events, claim.state, claim.history.from);
    for (const event of opening) this.log.add(event);
    feeds.publish(feed, claim.token, this.log.events.slice(feed.seq - this.log.from));
    this.watch = new RunWatch(session, this.log, opening.length > 0);
    this.past = new PastReader(this.log, claim.history, (stretch, seq) =>
      persist(
        () => store.journal.complete(session, stretch, seq),
        () => !this.writer.ended,
      ),
    );
    this.writer = new Writer(session, claim, this.log, store.journal, {
      floor: (): number | undefined => this.past.floor,
      publish: (events): void => {
        feeds.publish(feed, claim.token, events);
        this.watch.published(events);
      },
      stored: (effects, inbox): void => {
        if (effects) tasks.afterCommit(session.tenant, effects);
        this.inbox.noticed(inbox);
      },
      fenced: (reason): void => this.walk?.abort(reason),
    });
    this.mailbox = new Mailbox(session, this.log, this.writer);
    // A session can only be started while its inbox is empty.
    const seen = opening.length > 0 ? claim.inbox : 0;
    this.inbox = new InboxReader(session, claim.token, seen, this.mailbox, this.writer, services, (call) =>
      this.received(call),
    );
  }

  /** Resolves when the session has been let go. Throws `Fenced` if it was lost. */
  async drive(): Promise<void> {
    this.inbox.noticed(this.claim.inbox);
    if (this.claim.takeovers > 0 && this.log.run) await this.recover(this.log.run);
    for (;;) {
      await this.inbox.settled();
      if (this.isYielding) return this.writer.handOver();
      const hasMoved = this.log.run ? await this.advance(this.log.run) : await this.beginNext();
      if (
        !hasMoved &&
        this.inbox.isSettled &&
        (await this.writer.release(this.inbox.seen, this.log.run?.isWaiting === false ? this.wakeAt : undefined))
      )
        return;
    }
  }

  poke(inbox?: number): void {
    this.inbox.noticed(inbox);
  }

  lose(): void {
    if (!this.writer.isLettingGo) this.abandon();
  }

  abandon(): void {
    this.writer.fence(new Fenced('The lease is gone.'));
  }

  /** Hands the session over at the next step boundary. */
  yieldSoon(): void {
    this.isYielding = true;
    this.wakeups.stopWaiting();
  }

  /** Stops in the middle of a step, for a hand-over that cannot wait any longer. */
  cutShort(): void {
    this.walk?.abort(new Fenced('The process is stopping.'));
  }

  get isStalled(): boolean {
    return this.writer.isStalled;
  }

  committed(): Promise<void> {
    return this.writer.committed();
  }

  recallPast(): Promise<void> {
    return this.past.recall();
  }

  hasSteering(): boolean {
    return this.mailbox.hasSteering();
  }

  deliverMessages(): void {
    this.mailbox.deliverNotifications();
    this.mailbox.deliverSteering();
  }

  report(progress: Progress): void {
    this.writer.stream(progress);
  }

  within<Value>(at: { scope?: string; call?: string }, work: () => Value): Value {
    return tracing ? tracing.within(this.log.run && spanIn(this.log.run.started, at), work) : work();
  }

  private received(unblockedCall: string | undefined): void {
    if (this.mailbox.cancelFor(false)) this.walk?.abort(CANCELLED);
    if (unblockedCall) this.wakeups.arrived(unblockedCall);
  }

  private async recover(run: RunRecord): Promise<void> {
    const { takeovers } = this.claim;
    this.watch.tookOver();
    this.services.logger.warn({ ...this.ids(run), takeovers }, 'took over a run');
    if (takeovers > this.services.limits.takeovers) {
      const message = `The process that ran this stopped ${takeovers} times without progress, so the run was given up.`;
      // Tried once, in case it is what stops the processes.
      if (takeovers === this.services.limits.takeovers + 1) await this.index(run);
      return this.finish(run, failed({ code: 'too_many_takeovers', message }));
    }
    this.appendAll(retriesFor(run, 'The process that ran this stopped.'));
    // Runs that died beside a deadly one get the time to make progress before it strikes again.
    if (takeovers > 1) await sleep(Math.random() * 1000);
  }

  /** Returns whether there may be more to do. */
  private async advance(run: RunRecord): Promise<boolean> {
    const { arrivals } = this.wakeups;
    const result = this.mailbox.cancelFor(false) ? BLOCKED : await this.walkTree(run);
    if (result !== BLOCKED) {
      await this.index(run);
      this.finish(run, result);
      return true;
    }
    const isAtRest = !this.isYielding && arrivals === this.wakeups.arrivals;
    const pauses = isAtRest ? run.openPauses() : [];
    const cancel = this.mailbox.cancelFor(pauses.length > 0);
    if (cancel) {
      await this.index(run);
      this.finish(run, { status: 'cancelled' }, cancel.cause !== 'cancel');
    } else if (pauses.length > 0 && !run.isWaiting) {
      this.writer.append({ type: 'run.waiting', author: run.started.author, pauses });
    }
    return cancel !== undefined || !isAtRest;
  }

  private async index(run: RunRecord): Promise<void> {
    if (this.agent?.indexesMemory !== false) await indexRun(this.session, run, this.log, this.writer, this.services);
  }

  private async walkTree(run: RunRecord): Promise<Result> {
    const walk = (this.walk = new AbortController());
    const { signal } = walk;
    metrics.liveRuns.of().add();
    try {
      const { tenant, appName } = this.session;
      const { root } = (this.agent = await this.services.catalog.pinned(tenant, appName, run.started.pins));
      await this.past.prepare(root, run);
      return await runAgent(root, { run, host: this, signal }, (event) => {
        if (signal.reason instanceof Fenced) throw signal.reason;
        if (isTransient(event)) this.writer.stream(event);
        else this.writer.append(event);
      });
    } catch (error) {
      const reason: unknown = signal.aborted ? signal.reason : error;
      walk.abort(reason);
      return await this.afterTrouble(run, reason);
    } finally {
      metrics.liveRuns.of().add(-1);
      this.walk = undefined;
      this.wakeAt = this.wakeups.reset();
    }
  }

  private async afterTrouble(run: RunRecord, error: unknown): Promise<Result> {
    if (this.writer.ended) throw this.writer.ended;
    if (error === CANCELLED) return BLOCKED;
    if (isFailure(error)) return failed(error);
    if (error instanceof Fenced || hasCode(error, 'unavailable')) {
      this.appendAll(retriesFor(run, error.message));
      if (!this.isYielding) await sleep(250);
      this.wakeups.arrived();
      return BLOCKED;
    }
    this.services.logger.error({ ...this.ids(run), err: error }, 'a run failed unexpectedly');
    return failed({ code: 'internal_error', message: "The run failed unexpectedly. The server's log has the cause." });
  }

  private finish(run: RunRecord, ending: Ending, spareApprovals = false): void {
    metrics.runSeconds.of().observe(Math.max(0, run.workingTime(unixTime()) - run.started.time));
    this.appendAll(closeRun(run, ending, spareApprovals));
    this.mailbox.clearCancels();
    this.agent = undefined;
    const { logger } = this.services;
    if (logger.isLevelEnabled('info'))
      logger.info({ ...this.ids(run), status: ending.status, code: ending.error?.code }, 'run finished');
  }

  private async beginNext(): Promise<boolean> {
    const starter = this.mailbox.turnStarter();
    if (starter) {
      const { tenant, appName } = this.session;
      // If the agent is gone, the run fails and says so.
      const { pins } = await persist(
        () => this.services.catalog.current(tenant, appName),
        () => !this.writer.ended,
      ).catch(() => ({ pins: {} }));
      const runId = newRunId();
      this.writer.place(runId);
      this.writer.append(
        { type: 'run.started', author: appName, pins, auth: starter.auth, trace: starter.trace },
        runId,
      );
    }
    this.mailbox.deliverNotifications();
    if (!starter) this.mailbox.beginNextMessage();
    return this.log.run !== undefined;
  }

  private appendAll(drafts: readonly Draft[]): void {
    for (const draft of drafts) this.writer.append(draft);
  }

  private ids(run: RunRecord): Record<string, string | undefined> {
    return {
      tenant: this.session.tenant,
      sessionId: this.session.id,
      runId: run.id,
      traceId: traceIdOf(run.started.trace),
    };
  }
}
