import assert from 'node:assert/strict';
import { join } from 'node:path';
import { type Browser, chromium } from 'playwright-core';
import { foldersWith } from '#bin/programs';

export function launchChromium(): Promise<Browser> {
  const [folder] = foldersWith('chromium');
  const executablePath = process.env.CHROMIUM ?? (folder && join(folder, 'chromium'));
  assert(executablePath, 'This needs Chromium: sudo apt-get install chromium, or set CHROMIUM to its path.');
  return chromium.launch({ executablePath, args: ['--disable-quic'] });
}
