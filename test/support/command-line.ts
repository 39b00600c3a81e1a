import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { scratchFolder } from './processes.ts';

export const BIN = fileURLToPath(new URL('../../bin/keelson.js', import.meta.url));

export function folderWith(files: Record<string, string> = {}, folder = scratchFolder()): string {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** Has none of the developer's own keys or servers. */
export function cleanEnvironment(home: string): NodeJS.ProcessEnv {
  return {
    PATH: process.env.PATH,
    HOME: home,
    XDG_CACHE_HOME: process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'),
  };
}

export interface CommandOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  input?: string;
}

export function startCommand(args: string[], { cwd = scratchFolder(), env, input }: CommandOptions = {}) {
  const child = spawn(process.execPath, [BIN, ...args], { cwd, env: { ...cleanEnvironment(cwd), ...env } });
  child.stdin.on('error', () => {}).end(input);
  const ended = Promise.all([once(child, 'exit'), text(child.stdout).catch(() => ''), text(child.stderr)]);
  return { child, ended: ended.then(([[code], stdout, stderr]) => ({ code: code as number, stdout, stderr })) };
}

export function command(args: string[], options?: CommandOptions) {
  return startCommand(args, options).ended;
}
