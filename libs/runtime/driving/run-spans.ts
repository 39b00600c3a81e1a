import { callsOf, type EventOf, type FunctionCall, type Pause, type StoredEvent } from '#core';
import { parentScope } from '#engine/place';
import { agentSpan, idsOf, toolContent, toolSpan } from '#platform/telemetry/conventions';
import { derivedSpan, type Span, type SpanStart, type Traceparent, type Tracing } from '#platform/telemetry/tracing';
import type { Session } from '#store/session';

/** The span of one of a run's calls, or else of the agent in `scope`. Nothing for a run that is not traced. */
export function spanIn(
  { trace, runId }: EventOf<'run.started'>,
  { scope = '', call }: { scope?: string; call?: string },
): Traceparent | undefined {
  return trace && derivedSpan(trace, `${runId} ${call ?? scope}`);
}

/**
 * Derives a run's spans from its log. An agent or a call may outlast the process that began it, so its span is made whole
 * by whichever process stores its end. Its id follows from its place in the run, so its children can name it before that.
 */
export class RunSpans {
  /** When each open agent, by its scope, and each open call, by its key, began. */
  private readonly began = new Map<string, number>();
  private readonly calls = new Map<string, FunctionCall>();
  private readonly pauses = new Map<string, { pause: Pause; time: number }>();

  constructor(
    private readonly tracing: Tracing,
    private readonly session: Session,
    readonly started: EventOf<'run.started'>,
  ) {}

  /** For an event that has just been committed. */
  report(event: StoredEvent): void {
    if (event.type === 'run.finished' || event.type === 'agent.finished') this.endAgent(event);
    if (event.type === 'resume' || event.type === 'tool.result') this.endPause(event);
    if (event.type === 'tool.result') this.endCall(event);
    this.recall(event);
  }

  /** For one that was committed, and reported, before. */
  recall(event: StoredEvent): void {
    if (event.type === 'agent.started') this.began.set(event.scope!, event.time);
    else if (event.type === 'agent.finished') this.began.delete(event.scope!);
    else if (event.type === 'tool.started' && !this.began.has(event.call)) this.began.set(event.call, event.time);
    else if (event.type === 'pause') this.pauses.set(event.call, event);
    else if (event.type === 'resume') this.pauses.delete(event.call);
    else if (event.type === 'tool.result')
      for (const open of [this.began, this.calls, this.pauses]) open.delete(event.call);
    else if (event.type === 'message')
      for (const [index, call] of callsOf(event.content.parts).entries()) this.calls.set(`${event.seq}.${index}`, call);
    if (event.type === 'resume' && event.answer.args)
      this.calls.set(event.call, { ...this.calls.get(event.call)!, args: event.answer.args });
  }

  tookOver(): void {
    this.start({ name: 'takeover', parent: spanIn(this.started, {}) }).end();
  }

  private endAgent({ scope, author, status, error, time }: EventOf<'run.finished' | 'agent.finished'>): void {
    const { started } = this;
    this.start({
      ...agentSpan(author, scope ? undefined : started.pins[author]),
      self: spanIn(started, { scope }),
      parent: scope ? this.parentOf(scope) : started.trace,
      time: scope ? this.began.get(scope) : started.time,
    }).end({ attributes: { 'keelson.status': status }, error, time });
  }

  /** An agent that is used as a tool is under its call. */
  private parentOf(scope: string): Traceparent | undefined {
    const call = /@(\d+\.\d+)$/.exec(scope)?.[1];
    return spanIn(this.started, call && this.began.has(call) ? { call } : { scope: parentScope(scope) });
  }

  private endCall(result: EventOf<'tool.result'>): void {
    const { call, scope, error, time } = result;
    const span = this.start({
      ...toolSpan(result),
      self: spanIn(this.started, { call }),
      parent: spanIn(this.started, { scope }),
      time: this.began.get(call) ?? time,
    });
    span.end({ attributes: span.takesContent ? toolContent(this.calls.get(call), result) : undefined, error, time });
  }

  private endPause(event: EventOf<'resume' | 'tool.result'>): void {
    const open = this.pauses.get(event.call);
    if (!open) return;
    const parent = spanIn(this.started, { scope: event.scope });
    const answeredBy = event.type === 'resume' ? event.answeredBy.kind : undefined;
    this.start({ name: `wait ${open.pause.kind}`, parent, time: open.time }).end({
      attributes: { 'keelson.pause.id': open.pause.id, 'keelson.pause.answered_by': answeredBy },
      time: event.time,
    });
  }

  private start(start: SpanStart): Span {
    const ids = idsOf(this.session.tenant, this.session.id, this.started.runId);
    return this.tracing.start({ ...start, attributes: { ...start.attributes, ...ids } });
  }
}
