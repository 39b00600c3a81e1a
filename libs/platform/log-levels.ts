import type { LevelWithSilent } from 'pino';

export const LOG_LEVELS: readonly string[] = ['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent'];
export const LOG_MODULES = ['http', 'runtime', 'queue', 'bus', 'outbox', 'tools', 'context', 'tracing'] as const;

export type LogModule = (typeof LOG_MODULES)[number];
export type LogLevels = Partial<Record<LogModule | 'rest', LevelWithSilent>>;

/** Reads "warn,runtime=debug". Gives nothing if a level or a module is unknown. */
export function parseLogLevels(text: string): LogLevels | undefined {
  const levels: Record<string, string> = {};
  for (const entry of text.split(',')) {
    const [, module, level = ''] = /^\s*(?:(\w+)\s*=\s*)?(\w+)\s*$/.exec(entry) ?? [];
    if (!LOG_LEVELS.includes(level) || (module && !LOG_MODULES.some((known) => known === module))) return undefined;
    levels[module ?? 'rest'] = level;
  }
  return levels;
}
