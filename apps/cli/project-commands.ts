import { Command } from 'commander';
import { clientCommand, configuredCommand, listeningCommand } from './command.ts';

export function initCommand(): Command {
  return new Command('init')
    .description('Write a starter project. No file is overwritten.')
    .argument('[folder]', 'where', '.')
    .option('--tutorial', "the tutorial's support agent, with its shop and page")
    .action(async (folder: string, { tutorial }: { tutorial?: boolean }) =>
      (await import('./init.ts')).init(folder, tutorial ? 'tutorial' : 'starter'),
    );
}

export function devCommand(): Command {
  return listeningCommand(configuredCommand('dev', 'Serve a project, and reload it on every save.'))
    .argument('[definitions...]', 'files or folders (default: "agents" beside the configuration)')
    .action(async (paths: string[], { config, host, port }: { config?: string; host?: string; port?: string }) =>
      (await import('./dev/dev.ts')).dev({ file: config, flags: { host, port } }, paths),
    );
}

export function chatCommand(): Command {
  return clientCommand('chat', 'Talk to an agent, or send it one prompt.')
    .argument('[prompt...]', 'sent with whatever is piped in; without either, a conversation begins')
    .option('-a, --agent <name>', "the agent (default: the session's, else assistant)")
    .option('-s, --session <id>', 'carry this session on; with --agent, begin it if it is new')
    .option('--user <id>', "with a tenant's key, whose session this is (default: your login name)")
    .action(async (words: string[], flags: object) => (await import('./chat/chat.ts')).chat(words, flags));
}

export function applyCommand(): Command {
  return clientCommand('apply', 'Save agent definitions, and show what changes.')
    .argument('<paths...>', 'YAML or JSON files, or folders of them')
    .option('--dry-run', 'check them and show the changes, but save nothing')
    .action(async (paths: string[], flags: object) => (await import('./apply/apply.ts')).apply(paths, flags));
}

export function doctorCommand(): Command {
  return clientCommand('doctor', 'Check the configuration, database, Redis and providers.').action(
    async (flags: object) => (await import('./doctor.ts')).doctor(flags),
  );
}
