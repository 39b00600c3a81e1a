import { notFound, type Page, type Run, type StoredEvent } from '#core';
import type { RunsQuery, RunSummary } from '#core/api/runs';
import type { Session } from '#store/session';
import type { FoundRun } from '#store/sessions/sessions';
import type { Store } from '#store/store';
import { actingUser, owns, type Principal } from './access.ts';
import { drainWithin } from './live/event-stream.ts';
import type { Feeds } from './live/feeds.ts';
import { type RunCursor, RunStream } from './live/run-stream.ts';
import { LET_GO } from './leases.ts';
import type { PostOffice } from './post-office.ts';
import { RunHandle } from './run-handle.ts';
import { viewOf } from './run-view.ts';

/** Reads, follows and cancels runs, wherever they execute. */
export class Runs {
  constructor(
    private readonly store: Store,
    private readonly feeds: Feeds,
    private readonly office: PostOffice,
  ) {}

  async get(caller: Principal, id: string): Promise<Run> {
    return this.view(await this.findOwn(caller, id));
  }

  list(caller: Principal, query: RunsQuery): Promise<Page<RunSummary>> {
    return this.store.of(caller.tenant).runs.newest({ ...query, userId: actingUser(caller, query.userId) });
  }

  async follow(caller: Principal, id: string, after = 0): Promise<RunHandle> {
    return this.join(await this.findOwn(caller, id), { after, requestId: id });
  }

  /** Cancelling a run that has ended changes nothing. */
  async cancel(caller: Principal, id: string): Promise<Run> {
    const { session, runId } = await this.findOwn(caller, id);
    await this.cancelIn(session, runId);
    return this.whenFinished(session.tenant, runId);
  }

  /** Waits through pauses for the run's end. An abort cancels the run. */
  async outcome(caller: Principal, id: string, signal: AbortSignal): Promise<Run> {
    const handle = this.join(await this.findOwn(caller, id), { after: 0, untilFinished: true });
    const stopWaiting = (): void => handle.stream.close();
    signal.addEventListener('abort', stopWaiting);
    const { run } = signal.aborted ? { run: await handle.snapshot() } : await handle.collect();
    return signal.aborted && signal.reason !== LET_GO ? this.cancel(caller, id) : run;
  }

  /** The active run and the queued ones. */
  async cancelAll(session: Session): Promise<Run[]> {
    const runs: Run[] = [];
    for (const id of await this.cancelIn(session)) runs.push(await this.whenFinished(session.tenant, id));
    return runs;
  }

  async find(tenant: string, id: string): Promise<FoundRun> {
    const found = await this.store.of(tenant).sessions.findRun(id);
    if (!found) throw notFound('run', id);
    return found;
  }

  /** Reads a run from its start, since its end may lie before the reader's cursor. */
  join({ session, head, runId, firstSeq }: FoundRun, cursor: Omit<RunCursor, 'runId' | 'head'>): RunHandle {
    return this.handle(session, (firstSeq ?? head.seq + 1) - 1, { runId, head: head.seq, ...cursor });
  }

  handle(session: Session, from: number, cursor: RunCursor): RunHandle {
    const stream = new RunStream(this.feeds.follow(session, from, cursor.head), cursor);
    return new RunHandle(session, stream, async (runId) => this.view(await this.find(session.tenant, runId)));
  }

  private async findOwn(caller: Principal, id: string): Promise<FoundRun> {
    const found = await this.find(caller.tenant, id);
    if (!owns(caller, found.session)) throw notFound('run', id);
    return found;
  }

  private async view(found: FoundRun): Promise<Run> {
    return viewOf(found.runId, found.session.id, await this.log(found));
  }

  /** A stretch of the session's log, from the run's start to its end or to `head`. */
  async log({ session, head, runId, firstSeq }: FoundRun): Promise<StoredEvent[]> {
    const events: StoredEvent[] = [];
    // Most runs are short, and the session may go on for long after.
    for (let seq = (firstSeq ?? head.seq + 1) - 1, reach = 16; seq < head.seq; reach *= 4) {
      const page = (await this.store.journal.page(session, seq, Math.min(head.seq, seq + reach))).events;
      events.push(...page);
      seq += page.length;
      if (page.some((event) => event.type === 'run.finished' && event.runId === runId)) break;
    }
    return events;
  }

  /** Asks for the cancel, and does not wait for it. */
  cancelIn(session: Session, only?: string): Promise<string[]> {
    return this.office.post(session, async (locked) => {
      const live = [locked.head.runId ?? [], await locked.queuedRuns()].flat().filter((id) => (only ?? id) === id);
      // The last first, so that none begins when the one before it stops.
      for (const runId of live.toReversed()) await locked.post({ kind: 'cancel', runId, cause: 'cancel' });
      return live;
    });
  }

  private async whenFinished(tenant: string, id: string): Promise<Run> {
    const found = await this.find(tenant, id);
    if (found.firstSeq !== undefined && found.head.runId !== found.runId) return this.view(found);
    const handle = this.handle(found.session, found.head.seq, {
      runId: id,
      after: 0,
      head: found.head.seq,
      untilFinished: true,
    });
    await drainWithin(handle.stream);
    return handle.snapshot();
  }
}
