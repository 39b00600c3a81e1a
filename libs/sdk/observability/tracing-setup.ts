import type { SpanProcessor } from '@opentelemetry/sdk-trace';
import type { Config } from '#platform/config/config';
import { type Logger, moduleLogger } from '#platform/logger';

/** The part of an extension's default export that concerns traces. */
export interface TracingExtension {
  /** They see each span before it is exported. Giving one turns tracing on. */
  spanProcessors?: SpanProcessor[];
}

/** Loads OpenTelemetry only if its spans would go somewhere. Returns what flushes them at the end. */
export async function startTracing(
  { observability: settings }: Config,
  extensions: readonly TracingExtension[],
  root: Logger,
): Promise<(() => Promise<void>) | undefined> {
  const { env } = process;
  if (env['OTEL_SDK_DISABLED']?.toLowerCase() === 'true') return undefined;
  const hasEndpoint = settings.otel_endpoint ?? env['OTEL_EXPORTER_OTLP_TRACES_ENDPOINT'];
  const exporters = (env['OTEL_TRACES_EXPORTER'] || (hasEndpoint ? 'otlp' : 'none'))
    .split(',')
    .map((name) => name.trim().toLowerCase())
    .filter((name) => name !== 'none');
  const processors = extensions.flatMap(({ spanProcessors = [] }) => spanProcessors);
  if (exporters.length + processors.length === 0) return undefined;
  const { startSdk } = await import('#platform/telemetry/otel-sdk');
  return startSdk({ settings, exporters, processors, env, logger: moduleLogger(root, 'tracing') });
}
