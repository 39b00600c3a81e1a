import { Command, InvalidArgumentError } from 'commander';

// Commands are declared with nothing but commander. Each imports what it needs when it runs, so that all start quickly.

export function configuredCommand(name: string, description: string): Command {
  return new Command(name)
    .description(description)
    .option('-c, --config <file>', 'the configuration file (default: ./config.toml)');
}

export function listeningCommand(command: Command): Command {
  return command
    .option('--host <address>', 'the address to listen on')
    .option('--port <port>', 'the port to listen on');
}

export function clientCommand(name: string, description: string): Command {
  return configuredCommand(name, description).option('--json', 'print JSON');
}

export function listCommand(description: string): Command {
  return clientCommand('list', description).option('--limit <count>', 'the most to list', count, 50);
}

export function count(text: string): number {
  if (/^[1-9]\d{0,14}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Use a whole number from 1 up, in digits alone.');
}

export function names(text: string): string[] {
  return text.split(',').flatMap((name) => name.trim() || []);
}
