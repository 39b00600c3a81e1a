import { isUtf8 } from 'node:buffer';
import { hash, randomUUID } from 'node:crypto';
import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { isJsonObject, KeelsonError, type ToolContext } from '#core';
import type { ToolConfig } from '#platform/config/tool-config';
import type { WorkspacePath } from './paths.ts';
import { assertWithinQuota, statsOf } from './usage.ts';

export const MAX_TEXT_BYTES = 8 * 2 ** 20;

/** What the results of reads and writes hold, and so how the log shows what the model has seen of a file. */
export interface Sighting {
  path: string;
  revision: string;
}

export function sighting(file: WorkspacePath, text: string): Sighting {
  return { path: file.relative, revision: hash('sha256', text).slice(0, 16) };
}

export async function revisionsSeen(file: WorkspacePath, context: ToolContext): Promise<Set<unknown>> {
  const results = (await context.history()).flatMap((event) => ('response' in event ? [event.response] : []));
  const sightings = results.filter(isJsonObject).filter(({ path, revision }) => path === file.relative && revision);
  return new Set(sightings.map(({ revision }) => revision));
}

/** With its byte order mark, if it has one. `undefined` if there is no such file. */
export async function readText({ absolute, relative }: WorkspacePath): Promise<string | undefined> {
  const stats = await statsOf(absolute);
  if (!stats) return undefined;
  const refusal = (what: string): KeelsonError => new KeelsonError('tool_error', `"${relative}" ${what}.`);
  if (!stats.isFile()) throw refusal(stats.isDirectory() ? 'is a directory' : 'is not a regular file');
  if (stats.size > MAX_TEXT_BYTES) throw refusal(`has ${stats.size} bytes, and this tool takes ${MAX_TEXT_BYTES}`);
  const bytes = await readFile(absolute);
  if (!isUtf8(bytes)) throw refusal('is not UTF-8 text');
  return bytes.toString();
}

/** A larger file could not be read again. */
export function assertTextFits(bytes: number): void {
  if (bytes <= MAX_TEXT_BYTES) return;
  throw new KeelsonError(
    'tool_error',
    `The file would be larger than the ${MAX_TEXT_BYTES} bytes that this tool takes.`,
  );
}

/** Replaces the file in one step, so that a crash leaves either the old text or the new. */
export async function writeText(
  directory: string,
  file: WorkspacePath,
  text: string,
  quota: ToolConfig['workspace'],
): Promise<void> {
  const size = Buffer.byteLength(text);
  assertTextFits(size);
  const before = await statsOf(file.absolute);
  const bytes = size - (before?.size ?? 0);
  if (bytes > 0 || !before)
    await assertWithinQuota(directory, quota, { bytes, files: await missingSteps(file.absolute) });
  await mkdir(dirname(file.absolute), { recursive: true });
  const draft = join(dirname(file.absolute), `.${randomUUID()}`);
  try {
    await writeFile(draft, text, { flag: 'wx', mode: (before?.mode ?? 0o644) & 0o777, flush: true });
    await rename(draft, file.absolute);
  } finally {
    await rm(draft, { force: true });
  }
}

/** How many files and directories it takes to create this path. */
export async function missingSteps(path: string): Promise<number> {
  return (await statsOf(path)) ? 0 : 1 + (await missingSteps(dirname(path)));
}
