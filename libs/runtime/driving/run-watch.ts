import type { EventOf, SessionEvent, StoredEvent } from '#core';
import type { SessionLog } from '#engine/session-log';
import { metrics, outcomeOf } from '#platform/telemetry/metrics';
import { tracing } from '#platform/telemetry/tracing';
import type { Session } from '#store/session';
import { RunSpans } from './run-spans.ts';

for (const status of ['completed', 'failed', 'cancelled', 'rejected', 'waiting']) metrics.runs.of(status);

/** Turns what a held session publishes into metrics and spans. Only what is committed counts, so nothing counts twice. */
export class RunWatch {
  private spans: RunSpans | undefined;
  /** When the active run began, if it began here and has yet to stream a token. */
  private silentSince: number | undefined;

  constructor(
    private readonly session: Session,
    { run, events, from }: SessionLog,
    isNew: boolean,
  ) {
    if (!run) return;
    this.begin(run.started, isNew);
    if (this.spans) for (const event of events.slice(run.started.seq - from)) this.ofRun(event)?.recall(event);
  }

  published(events: readonly SessionEvent[]): void {
    for (const event of events) {
      if ('seq' in event) this.committed(event);
      else if (event.type === 'delta' && this.silentSince !== undefined) {
        metrics.firstToken.of().observe(Math.max(0, event.time - this.silentSince));
        this.silentSince = undefined;
      }
    }
  }

  tookOver(): void {
    metrics.takeovers.of().add();
    this.spans?.tookOver();
  }

  private committed(event: StoredEvent): void {
    if (event.type === 'run.started') this.begin(event, true);
    else if (event.type === 'run.finished') metrics.runs.of(event.status).add();
    else if (event.type === 'run.waiting') metrics.runs.of('waiting').add();
    else if (event.type === 'tool.result') metrics.toolCalls.of(outcomeOf(event.error)).add();
    this.ofRun(event)?.report(event);
  }

  private begin(started: EventOf<'run.started'>, isNew: boolean): void {
    this.silentSince = isNew ? started.time : undefined;
    this.spans = tracing && started.trace ? new RunSpans(tracing, this.session, started) : undefined;
  }

  private ofRun({ runId }: StoredEvent): RunSpans | undefined {
    return this.spans?.started.runId === runId ? this.spans : undefined;
  }
}
