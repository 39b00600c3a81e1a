import { lstat, mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { KeelsonError, messageOf } from '#core/errors';

/** A folder in `data_dir` that only this user can enter. One that another user put there is refused. */
export async function privateFolder(dataDir: string, name: string): Promise<string> {
  const folder = join(dataDir, name);
  try {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    const { uid, mode } = await lstat(folder);
    if (uid !== process.getuid?.()) throw new Error(`it belongs to another user (uid ${uid})`);
    if (mode & 0o077) throw new Error('it is a link or open to other users; it must be a folder with mode 700');
    return folder;
  } catch (cause) {
    throw new KeelsonError(
      'data_dir_unusable',
      `Cannot use ${folder}: ${messageOf(cause)}. Correct that, or set data_dir or KEELSON_DATA_DIR to another folder.`,
      { cause },
    );
  }
}
