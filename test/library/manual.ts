// `make check-docs`: compiles the manual's TypeScript under `strict`, against the built package.
import { spawnSync } from 'node:child_process';
import { copyFileSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { blocksIn } from '../support/manual.ts';
import { scratchFolder } from '../support/processes.ts';

const outer = scratchFolder();
const project = join(outer, 'project');
mkdirSync(join(project, 'node_modules'), { recursive: true });
symlinkSync(resolve('.'), join(project, 'node_modules/keelson'));
symlinkSync(resolve('node_modules'), join(outer, 'node_modules'));

const compilerOptions = {
  strict: true,
  noEmit: true,
  skipLibCheck: true,
  module: 'nodenext',
  target: 'es2024',
  lib: ['esnext', 'dom'],
  types: ['node'],
};
writeFileSync(join(project, 'package.json'), JSON.stringify({ type: 'module' }));
writeFileSync(join(project, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
copyFileSync('test/library/manual-names.d.ts', join(project, 'names.d.ts'));

// The tutorial shows excerpts of a project, which its own test runs.
const blocks = blocksIn('ts', 'tsx').filter(({ place }) => !place.includes('tutorial'));
for (const { place, language, text } of blocks) {
  // So that an error's line is the line in the page.
  const padding = '\n'.repeat(Number(place.split(':')[1]));
  writeFileSync(join(project, `${place.replaceAll(/[/:]/g, '-')}.${language}`), padding + text);
}

const tsc = resolve('node_modules/typescript7/bin/tsc');
const { status } = spawnSync(process.execPath, [tsc], { cwd: project, stdio: 'inherit' });
if (status === 0) console.log(`${blocks.length} blocks of TypeScript compile.`);
process.exitCode = status ?? 1;
