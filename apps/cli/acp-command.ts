import type { Command } from 'commander';
import { configuredCommand, count } from './command.ts';

interface Flags {
  agent: string;
  user?: string;
  contextWindow?: number;
  config?: string;
}

export function acpCommand(): Command {
  return configuredCommand('acp', 'Let an editor use a hosted agent, over ACP on stdio.')
    .requiredOption('--agent <name>', 'the agent')
    .option('--user <id>', "with a tenant's key, whose sessions these are (default: your login name)")
    .option('--context-window <tokens>', "the size of the model's window, for the editor's gauge", count)
    .action(async ({ config, ...hosted }: Flags) => {
      const [{ connect }, { serveEditor }] = await Promise.all([import('./connect.ts'), import('#sdk/acp/hosted')]);
      await serveEditor(await connect({ config }), hosted);
    });
}
