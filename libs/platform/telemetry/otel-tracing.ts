import {
  type Context,
  context,
  isSpanContextValid,
  propagation,
  ROOT_CONTEXT,
  type SpanContext,
  SpanKind,
  SpanStatusCode,
  trace,
} from '@opentelemetry/api';
import { type IdGenerator, RandomIdGenerator } from '@opentelemetry/sdk-trace';
import type { IncomingHttpHeaders } from 'node:http';
import type { Span, SpanStart, Traceparent, Tracing } from './tracing.ts';

/** A tool or a remote agent may put anything in its error's code. */
const PLAIN_CODE = /^([a-z_]{1,40}|\d{3})$/;

/** Our spans on OpenTelemetry's API. It is also the SDK's source of ids, which is the only way to give a span its id. */
export class OtelTracing implements Tracing, IdGenerator {
  private readonly tracer = trace.getTracer('keelson');
  private readonly random = new RandomIdGenerator();
  private nextSpanId: string | undefined;

  constructor(private readonly capturesContent: boolean) {}

  generateTraceId(): string {
    return this.random.generateTraceId();
  }

  generateSpanId(): string {
    const id = this.nextSpanId ?? this.random.generateSpanId();
    this.nextSpanId = undefined;
    return id;
  }

  start({ name, kind, parent, self, attributes, time }: SpanStart): Span {
    this.nextSpanId = self && parse(self).spanId;
    const options = { kind: SpanKind[kind ?? 'INTERNAL'], attributes, startTime: dateOf(time) };
    const span = this.tracer.startSpan(name, options, contextOf(parent));
    const takesContent = this.capturesContent && span.isRecording();
    return {
      traceparent: format(span.spanContext()),
      takesContent,
      note: (event) => void span.addEvent(event),
      end: ({ attributes = {}, error, time } = {}) => {
        span.setAttributes(attributes);
        if (error) {
          span.setAttribute('error.type', PLAIN_CODE.test(error.code) ? error.code : '_OTHER');
          span.setStatus({ code: SpanStatusCode.ERROR, message: takesContent ? error.message : undefined });
        }
        span.end(dateOf(time));
      },
    };
  }

  callerOf(headers: IncomingHttpHeaders): Traceparent | undefined {
    return spanIn(propagation.extract(ROOT_CONTEXT, headers));
  }

  within<Result>(span: Traceparent | undefined, work: () => Result): Result {
    return context.with(contextOf(span), work);
  }

  active(): Traceparent | undefined {
    return spanIn(context.active());
  }
}

function contextOf(span: Traceparent | undefined): Context {
  return span ? trace.setSpanContext(ROOT_CONTEXT, parse(span)) : ROOT_CONTEXT;
}

function spanIn(held: Context): Traceparent | undefined {
  const span = trace.getSpanContext(held);
  return span && isSpanContextValid(span) ? format(span) : undefined;
}

function parse(span: Traceparent): SpanContext {
  const [, traceId = '', spanId = '', flags] = span.split('-');
  return { traceId, spanId, traceFlags: Number(flags) };
}

function format({ traceId, spanId, traceFlags }: SpanContext): Traceparent {
  return `00-${traceId}-${spanId}-0${traceFlags & 1}`;
}

function dateOf(seconds: number | undefined): Date | undefined {
  return seconds === undefined ? undefined : new Date(Math.round(seconds * 1000));
}
