import { createRequire } from 'node:module';
import { type DestinationStream, type Logger, pino } from 'pino';
import { type LogLevels, type LogModule, parseLogLevels } from './log-levels.ts';

export type { Logger };

const levelsOf = new WeakMap<Logger, LogLevels | undefined>();

/** Writes JSON lines to standard output, or readable ones if that is a terminal. `setting` is as in `log_level`. */
export function createLogger(setting: string, destination?: DestinationStream): Logger {
  const levels = parseLogLevels(setting);
  const logger = pino(
    {
      level: levels?.rest ?? 'info',
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    destination ?? (process.stdout.isTTY ? readableLines() : undefined),
  );
  levelsOf.set(logger, levels);
  return logger;
}

/** Its lines name the module, and it has the module's own level if one is set. */
export function moduleLogger(root: Logger, module: LogModule): Logger {
  return root.child({ module }, { level: levelsOf.get(root)?.[module] ?? root.level });
}

function readableLines(): DestinationStream {
  const { build } = createRequire(import.meta.url)('pino-pretty') as typeof import('pino-pretty');
  return build({ ignore: 'pid,hostname', translateTime: 'SYS:HH:MM:ss', singleLine: true, sync: true });
}
