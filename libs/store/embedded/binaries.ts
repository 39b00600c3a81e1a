import { spawnSync } from 'node:child_process';
import { existsSync, globSync } from 'node:fs';
import { join } from 'node:path';
import { foldersWith, fromCondaForge } from '#bin/programs';

export const OLDEST_MAJOR = 15;
const FETCHED_MAJOR = 17;

/** Debian, Red Hat and Homebrew keep each major version in a folder that is not on PATH. */
const VERSIONED_FOLDERS = [
  '/usr/lib/postgresql/*/bin',
  '/usr/pgsql-*/bin',
  '/opt/homebrew/opt/postgresql@*/bin',
  '/usr/local/opt/postgresql@*/bin',
];

export interface Account {
  uid?: number;
  gid?: number;
}

/** Postgres refuses to run as root, so root runs it as `nobody`. */
export function serverAccount(): Account {
  return process.getuid?.() === 0 ? { uid: idOfNobody('-u'), gid: idOfNobody('-g') } : {};
}

function idOfNobody(flag: string): number {
  const { status, stdout } = spawnSync('/usr/bin/id', [flag, 'nobody'], { encoding: 'utf8' });
  if (status !== 0) throw new Error('Postgres cannot run as root, and there is no user "nobody". Use another user.');
  return Number(stdout);
}

/** The folder of `postgres` and `initdb`. Existing data opens only with the `major` version that made it. */
export function findBinaries(account: Account, major?: number, fetchMissing = fromCondaForge): string {
  for (const folder of candidates()) {
    const found = majorIn(folder, account);
    if (major === undefined ? found >= OLDEST_MAJOR : found === major) return folder;
  }
  const need =
    major === undefined
      ? `Postgres ${OLDEST_MAJOR} or newer is not installed.`
      : `The data was written by Postgres ${major}, which is not installed.`;
  return fetchMissing(`postgresql=${major ?? FETCHED_MAJOR}`, `${need} Install it with "${installCommand(major)}".`);
}

function* candidates(): Generator<string> {
  yield* foldersWith('postgres');
  const { status, stdout } = spawnSync('pg_config', ['--bindir'], { encoding: 'utf8' });
  if (status === 0) yield stdout.trim();
  yield* globSync(VERSIONED_FOLDERS).toSorted().toReversed();
}

/** NaN if the folder has no server that the account can run. */
function majorIn(folder: string, account: Account): number {
  if (!existsSync(join(folder, 'initdb'))) return Number.NaN;
  const { status, stdout } = spawnSync(join(folder, 'postgres'), ['--version'], { ...account, encoding: 'utf8' });
  return status === 0 ? Number(/\d+/.exec(stdout)?.[0]) : Number.NaN;
}

function installCommand(major: number | undefined): string {
  if (process.platform === 'darwin') return `brew install postgresql@${major ?? FETCHED_MAJOR}`;
  if (foldersWith('dnf').length > 0) return `sudo dnf install postgresql${major ?? ''}-server`;
  return `sudo apt-get install postgresql${major === undefined ? '' : `-${major}`}`;
}
