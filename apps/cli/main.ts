import { Command } from 'commander';
import { MANIFEST } from '#platform/package-root';
import { EXIT, exitAfter } from '../process/exit.ts';
import { acpCommand } from './acp-command.ts';
import {
  keysCommand,
  runsCommand,
  secretsCommand,
  sessionsCommand,
  tenantsCommand,
  usageCommand,
} from './admin/commands.ts';
import { batchCommand } from './batch-command.ts';
import { applyCommand, chatCommand, devCommand, doctorCommand, initCommand } from './project-commands.ts';
import { rotateSecretsCommand } from './rotate-secrets.ts';
import { migrateCommand, serveCommand, workerCommand } from './server-commands.ts';

const GROUPS = {
  'Build:': [initCommand, devCommand, applyCommand, chatCommand, acpCommand, batchCommand],
  'Manage:': [sessionsCommand, runsCommand, tenantsCommand, keysCommand, secretsCommand, usageCommand],
  'Operate:': [serveCommand, workerCommand, migrateCommand, doctorCommand, rotateSecretsCommand],
};

/** Commander's own status for a wrong command line is 1, which here means that the work failed. */
function exitAsUsage(command: Command): void {
  command.exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : EXIT.usage));
  command.commands.forEach(exitAsUsage);
}

const program = new Command('keelson')
  .description(MANIFEST.description)
  .version(MANIFEST.version)
  .addHelpText('after', '\nCommands use the local server, or KEELSON_URL with KEELSON_API_KEY or KEELSON_ADMIN_KEY.');
for (const [heading, commands] of Object.entries(GROUPS)) {
  for (const command of commands) program.addCommand(command().helpGroup(heading));
}
exitAsUsage(program);

await exitAfter(program.parseAsync());
