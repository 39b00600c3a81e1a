import { type ConfigSources, loadConfig } from '#platform/config/config';
import { createLogger } from '#platform/logger';
import { openService, type Service } from '#sdk/service';
import { Readiness } from './readiness.ts';
import { trimHeap } from './heap.ts';

/** The API or the worker, started. */
export interface Role {
  url?: string;
  /** Stops taking work, before the process hands over what it has. */
  pause?(): Promise<void>;
  close(): Promise<void>;
}

export type StartRole = (service: Service, readiness: Readiness) => Promise<Role>;

export interface ProcessOptions extends ConfigSources {
  migrate?: boolean;
}

/** Hosts the roles on one service until a signal comes, and then stops in good order. */
export async function runProcess(starters: readonly StartRole[], options: ProcessOptions = {}): Promise<void> {
  const { config, notices } = loadConfig(options);
  const logger = createLogger(config.log_level);
  for (const notice of notices) logger.warn(notice);
  const stopSignal = nextSignal();
  const service = await openService(config, logger, options.migrate ?? true);
  const readiness = new Readiness(service.probes);
  const roles: Role[] = [];
  try {
    for (const start of starters) roles.push(await start(service, readiness));
    const url = roles.find((role) => role.url)?.url;
    const probes = url ? undefined : await (await import('../worker/probe-server.ts')).serveProbes(service, readiness);
    if (probes) roles.push(probes);
    await trimHeap();
    service.runtime.start();
    readiness.phase = 'serving';
    logger.info({ url, probes: probes?.url }, 'ready');
    logger.info({ signal: await stopSignal }, 'stopping');
  } finally {
    readiness.phase = 'stopping';
    const graceMs = config.runtime.shutdown_grace_seconds * 1000;
    await Promise.all([service.runtime.drain(graceMs), ...roles.map(async (role) => role.pause?.())]);
    await Promise.all(roles.map((role) => role.close()));
    await service.close();
  }
  logger.info('stopped');
}

/** Signals after the first are ignored: a terminal and a launcher may both pass on one Ctrl-C. */
function nextSignal(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => process.on('SIGTERM', resolve).on('SIGINT', resolve));
}
