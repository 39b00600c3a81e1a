import { statSync } from 'node:fs';

/** Changes whenever the file is written, replaced, made or removed. */
export function stampOf(path: string): string {
  try {
    const { ino, size, ctimeNs } = statSync(path, { bigint: true });
    return `${ino}/${size}/${ctimeNs}`;
  } catch {
    return 'unreadable';
  }
}
