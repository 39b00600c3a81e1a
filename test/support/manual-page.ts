import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { spawnTethered } from '#bin/tether';
import { BIN, cleanEnvironment } from './command-line.ts';
import { scratchFolder, watch } from './processes.ts';

export function blocksOf(page: string) {
  return [...page.matchAll(/^```(\w+)\n(.*?)^```/gms)].map(([, language, code]) => ({ language, code }));
}

/** A reader's shell, with `keelson` on its path. Its folder and variables last from one block to the next. */
export class Terminal {
  readonly #saved = join(scratchFolder(), 'variables');
  cwd: string;
  env: NodeJS.ProcessEnv;

  constructor(cwd: string, env: NodeJS.ProcessEnv = {}) {
    const PATH = [dirname(BIN), dirname(process.execPath), process.env.PATH].join(delimiter);
    this.cwd = cwd;
    this.env = { ...cleanEnvironment(scratchFolder()), PATH, ...env };
  }

  /** Standard output and error, in the order written. The first command that fails ends the block. */
  async run(commands: string): Promise<{ status: number; output: string }> {
    const script = `exec 2>&1 </dev/null; set -ae; trap 'env -0 > ${this.#saved}' EXIT\n${commands}`;
    const result = await new Promise<{ status: number; output: string }>((resolve) => {
      execFile('bash', ['-c', script], { cwd: this.cwd, env: this.env }, (error, output) =>
        resolve({ status: error ? Number(error.code) : 0, output }),
      );
    });
    const variables = readFileSync(this.#saved, 'utf8').matchAll(/([^=]+)=([^\0]*)\0/g);
    this.env = Object.fromEntries([...variables].map(([, name, value]) => [name, value]));
    this.cwd = this.env.PWD!;
    return result;
  }

  /** Starts a command that stays, as in a terminal of its own. */
  start(command: string) {
    const { cwd, env } = this;
    return watch(spawnTethered('bash', ['-c', `exec ${command}`], { cwd, env, stdio: ['ignore', 'pipe', 'pipe'] }));
  }
}
