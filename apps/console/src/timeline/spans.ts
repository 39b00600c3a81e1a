import type { Usage, WireEvent, WireEventOf } from '#client/index';
import { addUsage } from '#core/usage';

export interface Span {
  kind: 'run' | 'agent' | 'model' | 'tool' | 'pause' | 'compaction';
  label: string;
  depth: number;
  /** Unix seconds. `end` is absent while it lasts. */
  start: number;
  end?: number;
  status: string;
  /** Its own, and that of all within it. */
  usage?: Usage;
  events: WireEvent[];
  parent?: Span;
  children: Span[];
  /** Of a run: the times in which it did nothing but wait for a person. */
  waits?: { start: number; end?: number }[];
}

/** The runs of a log, each with its agents, model calls, tools and pauses below it. */
export function runsOf(events: readonly WireEvent[]): Span[] {
  const runs = new Map<string, RunTrace>();
  for (const event of events) {
    if (event.type === 'run.started') runs.set(event.invocationId, new RunTrace(event));
    else runs.get(event.invocationId)?.take(event);
  }
  return Array.from(runs.values(), (trace) => trace.run);
}

export function flatten(span: Span): Span[] {
  return [span, ...span.children.flatMap(flatten)];
}

/** Where a moment is in a run, from 0 to 1. Waits are drawn short, or an hour's wait would leave no room for the work. */
export function scaleOf({ start, waits = [] }: Span, until: number): (time: number) => number {
  const waitedBy = (time: number): number =>
    waits.reduce((sum, wait) => sum + Math.max(0, Math.min(time, wait.end ?? until) - wait.start), 0);
  const waited = waitedBy(until);
  const worked = until - start - waited;
  const shown = Math.min(waited, worked / 3);
  return (time) => (time - start - waitedBy(time) * (1 - shown / (waited || 1))) / (worked + shown || 1);
}

class RunTrace {
  readonly run: Span;
  readonly #agents = new Map<string, Span>();
  readonly #calls = new Map<string, Span>();
  readonly #pauses = new Map<string, Span>();
  /** No event marks the start of a model call: it begins when its agent's last step has ended. */
  readonly #lastStep = new Map<Span, number>();
  #said: string | undefined;

  constructor(started: WireEvent) {
    this.run = open(undefined, 'run', started.author, started);
  }

  take(event: WireEvent): void {
    const { scope = '' } = event;
    if (event.type === 'agent.started') {
      const parent = this.#agents.get(scope.slice(0, scope.lastIndexOf('/'))) ?? this.run;
      this.#agents.set(scope, open(parent, 'agent', event.author, event));
    }
    const agent = this.#agents.get(scope) ?? this.run;
    const span = this.#spanOf(event, agent);
    if ('usage' in event && event.usage) charge(span ?? agent, event.usage);
    if (event.type !== 'retry') this.#lastStep.set(agent, event.time);
  }

  #spanOf(event: WireEvent, agent: Span): Span | undefined {
    switch (event.type) {
      case 'message':
        return this.#message(event, agent);
      case 'compaction':
        return this.#step(agent, 'compaction', 'compaction', event, 'completed');
      case 'tool.started':
        return this.#call(event, event.call, agent);
      case 'tool.result':
        return close(this.#call(event, event.call, agent), event, event.errorCode ? 'failed' : 'completed');
      case 'pause': {
        const span = open(
          this.#call(event, event.pause.call, agent),
          'pause',
          event.pause.kind.replace('_', ' '),
          event,
        );
        this.#pauses.set(event.pause.id, span);
        return Object.assign(span, { status: 'waiting' });
      }
      case 'resume': {
        const span = this.#pauses.get(event.answer.pauseId);
        if (this.run.status === 'waiting') {
          this.run.status = 'running';
          this.run.waits!.at(-1)!.end = event.time;
        }
        return span && close(span, event, 'completed');
      }
      case 'run.waiting':
        if (this.run.status !== 'waiting') (this.run.waits ??= []).push({ start: event.time });
        return Object.assign(this.run, { status: 'waiting' });
      case 'agent.finished':
      case 'run.finished':
        for (const span of flatten(agent).slice(1)) if (span.end === undefined) close(span, event, 'cancelled');
        return close(agent, event, event.status);
      default:
        return undefined;
    }
  }

  #message(event: WireEventOf<'message'>, agent: Span): Span | undefined {
    if (event.content.role === 'user') {
      this.#said ??= event.content.parts.flatMap((part) => ('text' in part ? [part.text] : [])).join(' ');
      this.run.label = this.#said.slice(0, 200) || this.run.label;
      this.run.events.push(event);
    }
    return event.model === undefined && !event.interrupted
      ? undefined
      : this.#step(agent, 'model', event.model ?? 'model', event, event.interrupted ? 'cancelled' : 'completed');
  }

  #step(agent: Span, kind: Span['kind'], label: string, event: WireEvent, status: string): Span {
    return Object.assign(open(agent, kind, label, event), {
      start: this.#lastStep.get(agent) ?? agent.start,
      end: event.time,
      status,
    });
  }

  /** Providers' ids repeat, so one that has ended is another call. */
  #call(event: WireEvent, { id, name }: { id: string; name: string }, agent: Span): Span {
    const key = `${event.scope} ${id}`;
    const known = this.#calls.get(key);
    if (known && known.end === undefined) return known;
    const span = open(agent, 'tool', name, event);
    const asking = agent.children.findLast(({ kind }) => kind === 'model');
    if (asking) span.events.unshift(...asking.events);
    this.#calls.set(key, span);
    return span;
  }
}

function open(parent: Span | undefined, kind: Span['kind'], label: string, event: WireEvent): Span {
  const depth = parent ? parent.depth + 1 : 0;
  const span = { kind, label, depth, start: event.time, status: 'running', events: [event], parent, children: [] };
  parent?.children.push(span);
  return span;
}

function close(span: Span, event: WireEvent, status: string): Span {
  if (span.events.at(-1) !== event) span.events.push(event);
  return Object.assign(span, { end: event.time, status });
}

function charge(span: Span | undefined, usage: Usage): void {
  for (let each = span; each; each = each.parent) each.usage = each.usage ? addUsage(each.usage, usage) : usage;
}
