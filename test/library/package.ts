// `make test-package`: installs the packed library in a new project, and compiles and runs the README's example there.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { scratchFolder } from '../support/processes.ts';

const project = scratchFolder();
const run = (command: string, args: string[], options = {}) =>
  execFileSync(command, args, { cwd: project, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'], ...options });

const example = ['README.md', 'docs/library.md']
  .filter((path) => existsSync(path))
  .map((path) => /^```ts\n(.*?)^```/ms.exec(readFileSync(path, 'utf8'))?.[1])
  .find(Boolean);
assert(example, 'README.md has no ts block.');

const { dependencies, devDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const tarball = run('npm', ['pack', '--silent', '--ignore-scripts', '--pack-destination', project], {
  cwd: '.',
}).trim();
const compilerOptions = {
  strict: true,
  skipLibCheck: false,
  module: 'nodenext',
  target: 'es2024',
  lib: ['esnext'],
  types: ['node'],
};
writeFileSync(join(project, 'package.json'), JSON.stringify({ private: true, type: 'module' }));
writeFileSync(join(project, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
writeFileSync(join(project, 'example.ts'), example);
writeFileSync(join(project, 'testing.ts'), "export * from 'keelson/testing';");

const packages = [`./${tarball}`, `zod@${dependencies.zod}`, `@types/node@${devDependencies['@types/node']}`];
run('npm', ['install', '--ignore-scripts', '--no-audit', '--no-fund', '--prefer-offline', ...packages]);
run(process.execPath, [resolve('node_modules/typescript7/bin/tsc')], { stdio: 'inherit' });

assert(existsSync(join(project, 'node_modules/keelson/dist/console/index.html')), 'The package has no console.');

// With no provider's key, the scripted demo answers.
const output = run(process.execPath, ['example.js'], { env: { HOME: project } });
assert.match(output, /scripted demo/);
console.log(`${tarball} compiles under strict, and the example prints:\n${output}`);
