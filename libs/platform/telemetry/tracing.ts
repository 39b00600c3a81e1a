import type { Attributes } from '@opentelemetry/api';
import { hash } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';

export type { Attributes };

/** A span's name in all processes, as in the W3C header: `00-TRACE-SPAN-FLAGS`. */
export type Traceparent = string;

export interface SpanStart {
  name: string;
  kind?: 'SERVER' | 'CLIENT' | 'CONSUMER';
  /** Without one, a trace begins. */
  parent: Traceparent | undefined;
  /** Given if others have already named it as their parent. */
  self?: Traceparent;
  attributes?: Attributes;
  /** In unix seconds, if not now. */
  time?: number;
}

export interface SpanEnd {
  attributes?: Attributes;
  /** The message is dropped unless content is captured. */
  error?: { code: string; message?: string };
  time?: number;
}

export interface Span {
  readonly traceparent: Traceparent;
  /** Whether content is wanted, and so worth putting together. */
  readonly takesContent: boolean;
  note(event: string): void;
  end(end?: SpanEnd): void;
}

export interface Tracing {
  start(start: SpanStart): Span;
  /** The caller's span. Its baggage and its trace state are dropped. */
  callerOf(headers: IncomingHttpHeaders): Traceparent | undefined;
  /** Makes a span the active one for `work` and all that it starts. */
  within<Result>(span: Traceparent | undefined, work: () => Result): Result;
  active(): Traceparent | undefined;
}

/** One for the process, as OpenTelemetry's own provider is. Unset unless tracing is configured, and then free. */
export let tracing: Tracing | undefined;

export function setTracing(started: Tracing): void {
  tracing = started;
}

export function traceIdOf(span: Traceparent | undefined): string | undefined {
  return span?.slice(3, 35);
}

/** A span in the same trace, whose id any process can work out from `key`. */
export function derivedSpan(origin: Traceparent, key: string): Traceparent {
  return `${origin.slice(0, 36)}${hash('sha256', key).slice(0, 16)}${origin.slice(52)}`;
}

/** What a run that is submitted now descends from. One that no request brought, such as a schedule's, begins a trace. */
export function originOfRun(): Traceparent | undefined {
  const active = tracing?.active();
  if (active || !tracing) return active;
  const span = tracing.start({ name: 'submit run', parent: undefined });
  span.end();
  return span.traceparent;
}
