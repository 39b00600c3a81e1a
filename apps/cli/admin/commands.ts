import { Command, InvalidArgumentError } from 'commander';
import { clientCommand, listCommand, names } from '../command.ts';

const SECONDS = { s: 1, m: 60, h: 3600, d: 86_400 };

type Action = (...args: never[]) => Promise<void>;

/** Commander passes the arguments and then the options. */
function lazily<Actions>(
  load: () => Promise<Actions>,
  pick: (actions: Actions) => Action,
): (...args: unknown[]) => Promise<void> {
  return async (...args) => pick(await load())(...(args as never[]));
}

/** A group's commands, each with the function that carries it out. */
function group<Actions>(
  name: string,
  description: string,
  load: () => Promise<Actions>,
  commands: [Command, (actions: Actions) => Action][],
): Command {
  const parent = new Command(name).description(description);
  for (const [command, pick] of commands) parent.addCommand(command.action(lazily(load, pick)));
  return parent;
}

function one(name: string, description: string, argument = '<id>'): Command {
  return clientCommand(name, description).argument(argument);
}

export function tenantsCommand(): Command {
  const withSettings = (command: Command): Command =>
    command
      .option('--providers <names>', 'the model providers that it may use, with commas between; "*" is all', names)
      .option('--tools <names>', "the extensions' tools that it may use", names)
      .option('--agents <names>', 'the shared agents that it may run', names)
      .option('--egress <addresses>', 'the private addresses or ranges that it may reach', names)
      .option('--tokens-per-day <count>', 'its budget of tokens, or "none"', amount)
      .option('--cost-per-month <dollars>', 'its budget of US dollars, or "none"', amount);
  return group('tenants', 'Manage tenants, with the admin key.', () => import('./tenants.ts'), [
    [listCommand('List them.'), ({ list }) => list],
    [one('get', 'Show one.'), ({ get }) => get],
    [withSettings(one('create', 'Make one, and print its first key.')), ({ create }) => create],
    [withSettings(one('update', 'Replace the grants and budgets that are given.')), ({ update }) => update],
    [one('suspend', 'Stop its runs, and refuse its keys.'), ({ suspend }) => suspend],
    [one('resume', 'End its suspension.'), ({ resume }) => resume],
  ]);
}

export function keysCommand(): Command {
  const create = clientCommand('create', 'Make one, and print it.')
    .option('--name <name>', 'what it is for')
    .option('--scopes <scopes>', 'any of manage, run and read, with commas between', names)
    .option('--ttl <duration>', 'how long it works, such as 12h or 90d', duration);
  const rotate = one('rotate', 'Replace one, and print the new key.').option(
    '--grace <duration>',
    'how long the old one goes on working (default: 1d)',
    duration,
  );
  const keys = group('keys', "Manage a tenant's API keys.", () => import('./keys.ts'), [
    [listCommand('List them.'), (actions) => actions.list],
    [create, (actions) => actions.create],
    [rotate, (actions) => actions.rotate],
    [one('revoke', 'Revoke one, and the tokens that it issued.'), (actions) => actions.revoke],
  ]);
  for (const command of keys.commands) command.option('--tenant <id>', "that tenant's keys, with the admin key");
  return keys;
}

export function sessionsCommand(): Command {
  const listing = filtered(listCommand('List them, newest first.')).option(
    '--search <text>',
    'only those with this in their id, user or title',
  );
  return group('sessions', 'Read and delete sessions.', () => import('./sessions.ts'), [
    [listing, ({ list }) => list],
    [one('get', 'Show one, with its state.'), ({ get }) => get],
    [one('events', 'Print its conversation; with --json, an event on each line.'), ({ events }) => events],
    [one('delete', 'Delete one, for good.'), ({ remove }) => remove],
  ]);
}

export function runsCommand(): Command {
  const listing = filtered(listCommand('List them, newest first.'))
    .option('-s, --session <id>', "only this session's")
    .option('--status <status>', 'queued, running, waiting, completed, failed, cancelled or rejected');
  const deciding = (name: string, description: string): Command =>
    one(name, description)
      .option('--pause <id>', 'which, if it waits for several')
      .option('--reason <text>', 'told to the model');
  return group('runs', 'Watch, approve and cancel runs.', () => import('./runs.ts'), [
    [listing, ({ list }) => list],
    [one('get', 'Show one.'), ({ get }) => get],
    [one('follow', 'Print it until it ends or waits; with --json, an event on each line.'), ({ follow }) => follow],
    [deciding('approve', 'Approve the call that it waits for, and follow it.'), ({ approve }) => approve],
    [deciding('deny', 'Deny the call that it waits for, and follow it.'), ({ deny }) => deny],
    [one('cancel', 'Cancel one.'), ({ cancel }) => cancel],
  ]);
}

export function secretsCommand(): Command {
  const secrets = group('secrets', "Manage a tenant's secrets.", () => import('./secrets.ts'), [
    [listCommand('List their names.'), ({ list }) => list],
    [one('set', 'Store the value that is piped in.', '<name>'), ({ set }) => set],
    [one('delete', 'Delete one.', '<name>'), ({ remove }) => remove],
  ]);
  for (const command of secrets.commands) command.option('--user <id>', "that user's own secrets");
  return secrets;
}

export function usageCommand(): Command {
  return clientCommand('usage', 'Show tokens and cost.')
    .option('--from <day>', 'the first day in UTC, such as 2027-01-31 (default: 29 days before the last)')
    .option('--to <day>', 'the last day (default: today)')
    .option('--by <groups>', 'any of day, agent, model and user, with commas between', names, ['day'])
    .option('--tenant <id>', "that tenant's, with the admin key")
    .action(
      lazily(
        () => import('./usage.ts'),
        ({ usage }) => usage,
      ),
    );
}

function filtered(command: Command): Command {
  return command.option('-a, --agent <name>', "only this agent's").option('--user <id>', "only this user's");
}

function amount(text: string): number | false {
  if (text === 'none') return false;
  if (/^\d+(\.\d+)?$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Use a number such as 1000 or 2.5, or "none".');
}

function duration(text: string): number {
  const [, count, unit] = /^(\d+)([smhd])$/.exec(text) ?? [];
  if (count) return Number(count) * SECONDS[unit as keyof typeof SECONDS];
  throw new InvalidArgumentError('Use a number and one of s, m, h and d, such as 90d.');
}
