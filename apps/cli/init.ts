import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { KeelsonError, messageOf } from '#core/errors';
import { PACKAGE_ROOT } from '#platform/package-root';
import { print } from './output.ts';

type ProjectKind = 'starter' | 'tutorial';

// The folder ignores itself, so its keys stay out of Git whatever the project's own .gitignore says.
const DATA_FOLDER = { '.keelson/.gitignore': 'starter/gitignore' };
const TUTORIAL = ['config.toml', 'support.yaml', 'tools.ts', 'invoices.sql', 'shop.mjs', 'openapi.yaml', 'index.html'];

/** Each file of a project, and its template in the package. */
const FILES: Record<ProjectKind, Record<string, string>> = {
  starter: {
    'config.toml': 'starter/config.toml',
    'agents/shop.yaml': 'starter/shop.yaml',
    'tools.ts': 'starter/tools.ts',
    '.agents/skills/keelson/SKILL.md': 'starter/SKILL.md',
    ...DATA_FOLDER,
  },
  tutorial: { ...Object.fromEntries(TUTORIAL.map((name) => [name, `examples/support/${name}`])), ...DATA_FOLDER },
};

export async function init(folder: string, kind: ProjectKind): Promise<void> {
  const hadConfig = existsSync(join(folder, 'config.toml'));
  for (const [name, template] of Object.entries(FILES[kind])) {
    const path = join(folder, name);
    const isNew = await create(path, await readFile(join(PACKAGE_ROOT, template)));
    print(isNew ? `created  ${path}` : `kept     ${path} (it exists)`);
  }
  if (hadConfig) print('\nThe agent needs "./tools.ts" among the extensions of config.toml.');
  const keelson = process.env.npm_command === 'exec' ? 'npx --no keelson' : 'keelson';
  print(`\nNext, in ${folder === '.' ? 'this folder' : folder}:\n`);
  if (kind === 'tutorial') return print(`  ${keelson} serve`);
  print(`  ${keelson} dev

and in a second terminal there:

  ${keelson} chat --agent shop 'Call order_status with {"orderId": "A-1001"}'`);
}

/** False if something has that name already. */
async function create(path: string, content: Buffer): Promise<boolean> {
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, content, { flag: 'wx' });
    return true;
  } catch (cause) {
    const { code, syscall } = cause as NodeJS.ErrnoException;
    if (code === 'EEXIST' && syscall === 'open') return false;
    throw new KeelsonError('cannot_write', `Cannot write ${path}: ${messageOf(cause)}`, { cause });
  }
}
