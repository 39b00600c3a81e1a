import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { until } from './client.ts';

export interface ReceivedSpan {
  traceId: string;
  spanId: string;
  parentSpanId?: string;
  name: string;
  kind: string;
  status: { code?: number; message?: string };
  attributes: Record<string, any>;
  resource: Record<string, any>;
  /** In milliseconds. */
  start: number;
  end: number;
}

const KINDS = ['', 'INTERNAL', 'SERVER', 'CLIENT', 'PRODUCER', 'CONSUMER'];

/** Receives OTLP over HTTP, in its JSON encoding. `env` points a server at it. */
export async function startCollector() {
  const spans: ReceivedSpan[] = [];
  const server = createServer((request, response) => {
    if (request.url !== '/v1/traces') return void response.writeHead(404).end();
    text(request).then(
      (body) => {
        spans.push(...spansIn(JSON.parse(body)));
        response.writeHead(200, { 'content-type': 'application/json' }).end('{}');
      },
      () => response.destroy(),
    );
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const inTrace = (traceId: string) => spans.filter((span) => span.traceId === traceId);
  return {
    spans,
    env: {
      OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
      OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
      OTEL_BSP_SCHEDULE_DELAY: '20',
    },
    /** Its spans, once there are that many. */
    trace: (traceId: string, count: number) =>
      until(() => (inTrace(traceId).length >= count ? inTrace(traceId) : undefined)).catch(() => inTrace(traceId)),
    stop: () => server.close().closeAllConnections(),
  };
}

/** The names of the spans under `parent`, as indented lines. Siblings are in the order of their names. */
export function treeOf(spans: ReceivedSpan[], parent: string | undefined, indent = ''): string[] {
  return spans
    .filter((span) => span.parentSpanId === parent)
    .sort((a, b) => a.name.localeCompare(b.name))
    .flatMap((span) => [indent + span.name, ...treeOf(spans, span.spanId, `${indent}  `)]);
}

function spansIn({ resourceSpans }: any): ReceivedSpan[] {
  return resourceSpans.flatMap(({ resource, scopeSpans }: any) =>
    scopeSpans
      .flatMap((scope: any) => scope.spans)
      .map((span: any) => ({
        ...span,
        kind: KINDS[span.kind],
        attributes: plain(span.attributes),
        resource: plain(resource.attributes),
        start: Number(span.startTimeUnixNano) / 1e6,
        end: Number(span.endTimeUnixNano) / 1e6,
      })),
  );
}

function plain(attributes: any[]): Record<string, any> {
  const valueOf = (value: any): unknown => value.arrayValue?.values.map(valueOf) ?? Object.values(value)[0];
  return Object.fromEntries(attributes.map(({ key, value }) => [key, valueOf(value)]));
}
