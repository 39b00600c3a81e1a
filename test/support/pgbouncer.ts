import { execFileSync } from 'node:child_process';
import { existsSync, globSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { cacheDir, foldersWith } from '#bin/programs';

/** conda-forge has no PgBouncer, so a machine without one gets its distribution's, unpacked into the cache. */
export function pgBouncerProgram(): { path: string; env?: NodeJS.ProcessEnv } {
  const installed = [...foldersWith('pgbouncer'), '/usr/sbin']
    .map((folder) => join(folder, 'pgbouncer'))
    .find(existsSync);
  if (installed) return { path: installed };
  const root = join(cacheDir(), 'pgbouncer');
  if (!existsSync(root)) unpack(root);
  const libraries = globSync(join(root, '{usr/lib,lib}/*-linux-*')).join(delimiter);
  return { path: join(root, 'usr/sbin/pgbouncer'), env: { LD_LIBRARY_PATH: libraries } };
}

/** With package lists of its own, so it needs no root and changes nothing on the machine. */
function unpack(root: string): void {
  if (foldersWith('apt-get').length === 0) throw new Error('The tests need pgbouncer on PATH.');
  console.error(`Unpacking pgbouncer from apt into ${root} (once).`);
  mkdirSync(cacheDir(), { recursive: true });
  const draft = mkdtempSync(`${root}.`);
  try {
    for (const folder of ['lists', 'archives']) mkdirSync(join(draft, folder, 'partial'), { recursive: true });
    const options = [`Dir::State::Lists=${draft}/lists`, `Dir::Cache=${draft}`, 'Debug::NoLocking=1'];
    const apt = (...args: string[]) =>
      execFileSync('apt-get', [...options.flatMap((option) => ['-o', option]), '-qq', ...args], { stdio: 'pipe' });
    apt('update');
    apt('install', '--download-only', '--no-install-recommends', 'pgbouncer');
    for (const archive of globSync(join(draft, 'archives/*.deb')))
      execFileSync('dpkg-deb', ['--extract', archive, join(draft, 'files')]);
    renameSync(join(draft, 'files'), root);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}
