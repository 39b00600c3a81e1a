import { diag, DiagLogLevel } from '@opentelemetry/api';
import { OTLPTraceExporter as GrpcExporter } from '@opentelemetry/exporter-trace-otlp-grpc';
import { OTLPTraceExporter as JsonExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtobufExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { NodeSDK } from '@opentelemetry/sdk-node';
import {
  BatchSpanProcessor,
  ConsoleSpanExporter,
  type SpanExporter,
  type SpanProcessor,
} from '@opentelemetry/sdk-trace';
import { setTimeout as sleep } from 'node:timers/promises';
import { KeelsonError } from '#core';
import type { Config } from '../config/config.ts';
import type { Environment } from '../config/file.ts';
import type { Logger } from '../logger.ts';
import { OtelTracing } from './otel-tracing.ts';
import { setTracing } from './tracing.ts';

export interface SdkOptions {
  settings: Config['observability'];
  /** As in `OTEL_TRACES_EXPORTER`. */
  exporters: readonly string[];
  processors: readonly SpanProcessor[];
  env: Environment;
  logger: Logger;
}

/** How long a stopping process waits for a collector to take its last spans. */
const FLUSH_MS = 5000;

/**
 * Returns what flushes and stops it. No library is instrumented, so no trace header leaves for a tenant's or a provider's
 * host. The exporters are made here because the SDK makes none once it is given a processor.
 */
export function startSdk(options: SdkOptions): () => Promise<void> {
  const { settings, exporters, processors, env, logger } = options;
  const report = (message: string): void => logger.warn({ problem: message }, 'tracing had trouble');
  const ignore = (): void => {};
  if (!env['OTEL_LOG_LEVEL'])
    diag.setLogger({ error: report, warn: report, info: ignore, debug: ignore, verbose: ignore }, DiagLogLevel.WARN);
  const tracing = new OtelTracing(settings.capture_content);
  const sdk = new NodeSDK({
    serviceName: settings.service_name,
    idGenerator: tracing,
    metricReaders: [],
    logRecordProcessors: [],
    spanProcessors: [
      ...processors.map((processor) => contained(processor, logger)),
      ...exporters.map((name) => batched(exporterFor(name, options), env)),
    ],
  });
  sdk.start();
  setTracing(tracing);
  return async () => {
    const stopping = sdk.shutdown().catch((err: unknown) => logger.warn({ err }, 'the last spans were not exported'));
    await Promise.race([stopping, sleep(FLUSH_MS, undefined, { ref: false })]);
  };
}

function exporterFor(name: string, { settings, env }: SdkOptions): SpanExporter {
  if (name === 'console') return new ConsoleSpanExporter();
  if (name !== 'otlp')
    throw new KeelsonError('invalid_config', `OTEL_TRACES_EXPORTER: Use otlp, console or none, not "${name}".`);
  const protocol = env['OTEL_EXPORTER_OTLP_TRACES_PROTOCOL'] || env['OTEL_EXPORTER_OTLP_PROTOCOL'] || 'http/protobuf';
  // Given no URL, an exporter reads the variables itself.
  const base = env['OTEL_EXPORTER_OTLP_TRACES_ENDPOINT'] ? undefined : settings.otel_endpoint;
  const url = base?.replace(/(\/v1\/traces)?\/*$/, '/v1/traces');
  if (protocol === 'http/protobuf') return new ProtobufExporter({ url });
  if (protocol === 'http/json') return new JsonExporter({ url });
  if (protocol === 'grpc') return new GrpcExporter({ url: base });
  throw new KeelsonError(
    'invalid_config',
    `OTEL_EXPORTER_OTLP_PROTOCOL: Use http/protobuf, http/json or grpc, not "${protocol}".`,
  );
}

function batched(exporter: SpanExporter, env: Environment): SpanProcessor {
  const setting = (name: string): number | undefined => Number(env[`OTEL_BSP_${name}`]) || undefined;
  return new BatchSpanProcessor({
    exporter,
    maxQueueSize: setting('MAX_QUEUE_SIZE'),
    scheduledDelayMillis: setting('SCHEDULE_DELAY'),
    exportTimeoutMillis: setting('EXPORT_TIMEOUT'),
    maxExportBatchSize: setting('MAX_EXPORT_BATCH_SIZE'),
  });
}

/** Spans end in the middle of runs, which a processor that throws must not break. */
function contained(processor: SpanProcessor, logger: Logger): SpanProcessor {
  const attempt = (work: () => void): void => {
    try {
      work();
    } catch (err) {
      logger.error({ err }, "an extension's span processor failed");
    }
  };
  return {
    onStart: (span, parent) => attempt(() => processor.onStart(span, parent)),
    onEnding: (span) => attempt(() => processor.onEnding?.(span)),
    onEnd: (span) => attempt(() => processor.onEnd(span)),
    forceFlush: async () => processor.forceFlush(),
    shutdown: async () => processor.shutdown(),
  };
}
