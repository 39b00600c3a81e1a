import { z } from 'zod';
import { Origin } from '#core';
import { a2aConfigShape } from './a2a-config.ts';
import { automationConfigShape } from './automation-config.ts';
import { defaultDataDir } from './config-place.ts';
import { contextConfigShape } from './context-config.ts';
import { HttpUrl, Key, MIN_KEY_LENGTH, numeric, Port } from './forms.ts';
import { modelConfigShape } from './model-config.ts';
import { LogLevel, Observability } from './observability-config.ts';
import { toolConfigShape } from './tool-config.ts';

function count(fallback: number, description: string): z.ZodDefault<z.ZodType<number>> {
  return numeric(z.int().min(1)).default(fallback).describe(description);
}

function seconds(fallback: number, description: string): z.ZodDefault<z.ZodType<number>> {
  return numeric(z.number().positive().max(86_400)).default(fallback).describe(description);
}

const PostgresUrl = z.string().regex(/^postgres(ql)?:\/\//, 'Use a URL like postgres://user:password@host/database');

const Server = z.strictObject({
  host: z.string().min(1).default('127.0.0.1').describe('The address to listen on. "0.0.0.0" is every interface.'),
  port: Port.default(8080).describe('The port to listen on. 0 takes a free one.'),
  public_url: HttpUrl.overwrite((url) => url.replace(/\/+$/, ''))
    .optional()
    .describe('The URL at which clients reach the server, if not its own address.'),
  cors_origins: z.array(Origin).default([]).describe('The origins whose pages may call the API. "*" is all.'),
  trust_proxy: z
    .union([z.boolean(), z.array(z.string().min(1))])
    .default(false)
    .describe('Whose `X-Forwarded-*` headers to believe: everyone (true), or the listed addresses and ranges.'),
});

const Database = z.strictObject({
  url: PostgresUrl.optional().describe('Postgres 15 or newer. Without it, Keelson runs its own in `data_dir`.'),
  direct_url: PostgresUrl.optional().describe('The same database past a connection pooler, for migrations and LISTEN.'),
  pool_size: count(10, 'Connections in the pool of each process.'),
});

const Redis = z.strictObject({
  url: z
    .string()
    .regex(/^rediss?:\/\//, 'Use a URL like redis://host:6379')
    .optional()
    .describe('Carries queues and live events between processes. Without it, Postgres does.'),
});

const Auth = z.strictObject({
  admin_key: Key.optional().describe('The key that manages tenants.'),
  secret_key: Key.optional().describe('Encrypts stored secrets. They cannot be read without it.'),
  previous_secret_keys: z
    .preprocess((value) => (typeof value === 'string' ? value.trim().split(/\s*,\s*/) : value), z.array(Key))
    .optional()
    .describe(
      'Keys that `secret_key` replaces, until `keelson rotate-secrets` has run. In a variable, between commas.',
    ),
});

const Egress = z.strictObject({
  allow: z
    .array(z.string().min(1))
    .default([])
    .describe('Private addresses or ranges, each with an optional port, that the tenant `default` may reach.'),
});

const Runtime = z.strictObject({
  lease_seconds: seconds(10, 'How long a silent process keeps its runs before another takes them over.'),
  shutdown_grace_seconds: numeric(z.number().min(0).max(86_400))
    .default(25)
    .describe('How long a stopping process lets its runs go on.'),
  max_takeovers: count(3, 'Takeovers without progress after which a run fails.'),
  worker_concurrency: count(64, 'Tasks that one worker process runs at once.'),
  heartbeat_seconds: seconds(15, 'The time between heartbeats on an idle stream.'),
});

const Limits = z
  .strictObject({
    request_bytes: count(16 * 1024 * 1024, 'The size of a request body or WebSocket frame.'),
    request_bytes_in_flight: numeric(z.int().min(1))
      .optional()
      .describe('The large bodies and frames that one process takes in at once. Default: four times `request_bytes`.'),
    request_wait_seconds: seconds(10, 'How long a large body waits for room among those before it is refused.'),
    json_depth: count(64, 'The nesting of JSON in a request.'),
    agent_depth: count(16, 'The levels of an agent tree.'),
    agent_width: count(256, 'The children of one agent.'),
    agent_nodes: count(4096, 'The agents in one tree.'),
    model_calls_per_run: count(2000, 'The model calls of one run.'),
    queued_messages: count(100, 'The messages that wait for one busy session.'),
    live_runs: count(5000, 'The runs of one tenant that are at work at once, unless its own limits say otherwise.'),
    requests_per_minute: count(120_000, 'The requests of one tenant, unless its own limits say otherwise.'),
    user_requests_per_minute: count(600, "The requests of one end user, unless the tenant's limits say otherwise."),
    tasks_per_tenant: count(32, 'The tasks of one tenant that run at once.'),
    skills_per_tenant: count(200, 'The skills that one tenant has uploaded.'),
    skill_files: count(500, 'The files of one uploaded skill.'),
    skill_bytes: count(8 * 1024 * 1024, 'The size of all files of one uploaded skill.'),
  })
  .refine((limits) => (limits.request_bytes_in_flight ?? Infinity) >= 2 * limits.request_bytes, {
    path: ['request_bytes_in_flight'],
    error: 'Use at least twice request_bytes, since a tenant gets half',
  });

/** All of config.toml. docs/configuration.md is generated from it. */
export const ConfigSchema = z.strictObject({
  data_dir: z.string().min(1).default(defaultDataDir).describe('Holds the embedded database and the generated keys.'),
  extensions: z
    .array(z.string().min(1))
    .default([])
    .describe("The operator's `.ts` or `.js` modules, each with the default export `{ tools, agents }`."),
  log_level: LogLevel,
  server: Server.prefault({}),
  database: Database.prefault({}),
  redis: Redis.prefault({}),
  auth: Auth.prefault({}).describe(
    `Each key has ${MIN_KEY_LENGTH} or more characters. An external database requires both; otherwise they are generated into \`data_dir/keys\`.`,
  ),
  ...modelConfigShape,
  egress: Egress.prefault({}),
  runtime: Runtime.prefault({}).describe('Seconds may be fractions.'),
  limits: Limits.prefault({}),
  observability: Observability.prefault({}).describe('Traces and metrics. The standard `OTEL_*` variables also apply.'),
  ...toolConfigShape,
  ...contextConfigShape,
  ...a2aConfigShape,
  ...automationConfigShape,
});

/** The variable that each setting falls back to. */
export const VARIABLES: Readonly<Record<string, string>> = {
  data_dir: 'KEELSON_DATA_DIR',
  log_level: 'LOG_LEVEL',
  'server.host': 'HOST',
  'server.port': 'PORT',
  'database.url': 'DATABASE_URL',
  'redis.url': 'REDIS_URL',
  'observability.otel_endpoint': 'OTEL_EXPORTER_OTLP_ENDPOINT',
  'observability.service_name': 'OTEL_SERVICE_NAME',
  'observability.metrics_key': 'KEELSON_METRICS_KEY',
  'observability.worker_port': 'KEELSON_WORKER_PORT',
  'auth.admin_key': 'KEELSON_ADMIN_KEY',
  'auth.secret_key': 'KEELSON_SECRET_KEY',
  'auth.previous_secret_keys': 'KEELSON_PREVIOUS_SECRET_KEYS',
};
