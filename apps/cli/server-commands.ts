import type { Command } from 'commander';
import { configuredCommand, listeningCommand } from './command.ts';

interface Flags {
  config?: string;
  host?: string;
  port?: string;
  worker?: boolean;
  migrate?: boolean;
}

export function serveCommand(): Command {
  return listeningCommand(serviceCommand('serve', 'Serve the API, with a worker in the same process.'))
    .option('--no-worker', 'leave long tools to separate workers')
    .action(async ({ config, host, port, worker, migrate }: Flags) => {
      const [{ runProcess }, { startAnnouncedApi: startApi }, { startWorker }] = await Promise.all([
        import('../process/run-process.ts'),
        import('./announced-api.ts'),
        import('../worker/worker.ts'),
      ]);
      await runProcess(worker ? [startWorker, startApi] : [startApi], { file: config, flags: { host, port }, migrate });
    });
}

export function workerCommand(): Command {
  return serviceCommand('worker', 'Run long tools from the queue.').action(async ({ config, migrate }: Flags) => {
    const [{ runProcess }, { startWorker }] = await Promise.all([
      import('../process/run-process.ts'),
      import('../worker/worker.ts'),
    ]);
    await runProcess([startWorker], { file: config, migrate });
  });
}

export function migrateCommand(): Command {
  return configuredCommand('migrate', 'Bring the database up to this release.').action(
    async ({ config: file }: Flags) => {
      const [{ loadConfig }, { locateDatabase, prepareDatabase }] = await Promise.all([
        import('#platform/config/config'),
        import('#sdk/database-setup'),
      ]);
      const { config } = loadConfig({ file });
      const database = await locateDatabase(config);
      const applied = await prepareDatabase(database, config, true).finally(() => database.stop());
      console.log(applied.length > 0 ? `Applied ${applied.join(', ')}.` : 'The database is up to date.');
    },
  );
}

function serviceCommand(name: string, description: string): Command {
  return configuredCommand(name, description).option(
    '--no-migrate',
    'stop if the database is behind, instead of migrating it',
  );
}
