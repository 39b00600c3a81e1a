import { z } from 'zod';
import { LOG_LEVELS, LOG_MODULES, parseLogLevels } from '../log-levels.ts';
import { HttpUrl, Key, Port } from './forms.ts';

export const LogLevel = z
  .string()
  .toLowerCase()
  .refine(
    (text) => parseLogLevels(text) !== undefined,
    `Use a level (${LOG_LEVELS.join(', ')}), and after it any for modules (${LOG_MODULES.join(', ')}), as in "info,runtime=debug"`,
  )
  .default('info')
  .describe('The least severe level that is logged, and after it any for modules: `"warn,runtime=debug"`.');

export const Observability = z.strictObject({
  otel_endpoint: HttpUrl.optional().describe('The base URL of an OTLP collector. Setting it turns tracing on.'),
  service_name: z.string().min(1).default('keelson').describe('The `service.name` of the spans.'),
  capture_content: z
    .boolean()
    .default(false)
    .describe("Puts every tenant's prompts, answers, tool arguments, results and error messages into spans."),
  metrics_key: Key.optional().describe('A key that can read `/metrics` and nothing else.'),
  worker_port: Port.default(9464).describe(
    'Where `keelson worker` serves health and metrics. If it is taken, the next free port is used.',
  ),
});
