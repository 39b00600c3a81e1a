import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { KeelsonError, messageOf } from '#core/errors';
import { PACKAGE_ROOT } from '#platform/package-root';
import { print } from './output.ts';

/** Each file of the project, and its template. */
const FILES = {
  'config.toml': 'config.toml',
  'agents/shop.yaml': 'shop.yaml',
  'tools.ts': 'tools.ts',
  '.agents/skills/keelson/SKILL.md': 'SKILL.md',
  // The folder ignores itself, so its keys stay out of Git whatever the project's own .gitignore says.
  '.keelson/.gitignore': 'gitignore',
};

export async function init(folder: string): Promise<void> {
  const hadConfig = existsSync(join(folder, 'config.toml'));
  for (const [name, template] of Object.entries(FILES)) {
    const path = join(folder, name);
    const isNew = await create(path, await readFile(join(PACKAGE_ROOT, 'starter', template)));
    print(isNew ? `created  ${path}` : `kept     ${path} (it exists)`);
  }
  if (hadConfig) print('\nThe starter agent needs "./tools.ts" among the extensions of config.toml.');
  const keelson = process.env.npm_command === 'exec' ? 'npx keelson' : 'keelson';
  print(`
Next, in ${folder === '.' ? 'this folder' : folder}:

  ${keelson} dev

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
