import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import envPaths from 'env-paths';
import { type Environment, readConfigFile } from './file.ts';

// Where things are. Client commands need no more of the configuration, and its schema would double their start-up time.

export const DEFAULT_FILE = 'config.toml';

export function configFileOf({ file, env = process.env }: { file?: string; env?: Environment }): string | undefined {
  return file ?? (env.KEELSON_CONFIG || (existsSync(DEFAULT_FILE) ? DEFAULT_FILE : undefined));
}

export function defaultDataDir(): string {
  return envPaths('keelson', { suffix: '' }).data;
}

/** The `data_dir` that `loadConfig` gives. */
export function dataDirOf(file: string | undefined, env: Environment = process.env): string {
  const path = configFileOf({ file, env });
  const written = path === undefined ? undefined : readConfigFile(path, env, ['data_dir']).data_dir;
  if (typeof written === 'string') return resolvePath(dirname(path!), written);
  return resolvePath('.', env.KEELSON_DATA_DIR || defaultDataDir());
}

export function resolvePath(folder: string, path: string): string {
  return path.startsWith('~/') ? resolve(homedir(), path.slice(2)) : resolve(folder, path);
}
