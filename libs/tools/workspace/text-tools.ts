import { z } from 'zod';
import { type Action, KeelsonError, notFound, type Tool } from '#core';
import { Offset, pageChars, pageOf } from '../artifacts/text-page.ts';
import type { ToolEnvironment } from '../environment.ts';
import { assertTextFits, MAX_TEXT_BYTES, readText, revisionsSeen, sighting, writeText } from './text-file.ts';
import { pathAction, RelativePath, workspaceTool } from './workspace-tool.ts';

const MAX_REPLACEMENTS = 100_000;

const Line = z.int().min(1).optional();
const Text = z.string().max(MAX_TEXT_BYTES);

const Read = z
  .object({
    path: RelativePath,
    startLine: Line.describe('From 1.'),
    endLine: Line.describe('Inclusive.'),
    offset: Offset,
  })
  .refine(({ startLine = 1, endLine = Infinity }) => startLine <= endLine, 'endLine is before startLine');
const Write = z.object({ path: RelativePath, content: Text });
const Replace = z.object({
  path: RelativePath,
  oldText: Text.min(1).describe('Must occur exactly once, unless replaceAll is set.'),
  newText: Text,
  replaceAll: z.boolean().default(false),
});

export function readFileTool(environment: ToolEnvironment): Tool {
  return workspaceTool(environment, {
    name: 'fs_read_file',
    description: 'Reads a text file in the workspace, or a range of its lines. A long text comes a page at a time.',
    input: Read,
    readOnly: true,
    actions: async ({ path }, workspace) => [pathAction('read', await workspace.resolve(path))],
    async execute({ path, startLine = 1, endLine = Infinity, offset }, workspace) {
      const file = await workspace.resolve(path);
      const whole = await readText(file);
      if (whole === undefined) throw notFound('file', path);
      const { range, totalLines } = linesOf(whole.replace(/^\uFEFF/, ''), startLine, endLine);
      const { text, nextOffset } = pageOf(range, offset, pageChars(environment.config.tools.max_result_chars));
      return { ...sighting(file, whole), content: text, totalLines, nextOffset };
    },
  });
}

export function writeFileTool(environment: ToolEnvironment): Tool {
  return workspaceTool(environment, {
    name: 'fs_write_file',
    description:
      'Writes a whole text file, and makes its directories. Read a file that exists before you overwrite it.',
    input: Write,
    idempotent: true,
    actions: async ({ path }, workspace) => [pathAction('write', await workspace.resolve(path))],
    async execute({ path, content }, workspace, context) {
      const file = await workspace.resolve(path);
      const current = await readText(file);
      if (current !== undefined && current !== content) {
        const seen = await revisionsSeen(file, context);
        if (!seen.has(sighting(file, current).revision)) throw unread(path, seen.size > 0);
      }
      await writeText(workspace.directory, file, content, environment.config.workspace);
      return { ...sighting(file, content), bytes: Buffer.byteLength(content) };
    },
  });
}

export function replaceInFileTool(environment: ToolEnvironment): Tool {
  return workspaceTool(environment, {
    name: 'fs_replace_in_file',
    description: 'Replaces exact text in a file that you have read.',
    input: Replace,
    async actions({ path }, workspace): Promise<Action[]> {
      const file = await workspace.resolve(path);
      return [pathAction('read', file), pathAction('write', file)];
    },
    async execute(edit, workspace, context) {
      const file = await workspace.resolve(edit.path);
      const current = await readText(file);
      if (current === undefined) throw notFound('file', edit.path);
      // Any revision will do, so that one step can make several edits: oldText shows that this place is as expected.
      const seen = await revisionsSeen(file, context);
      if (seen.size === 0) throw unread(edit.path, false);
      const { text, replacements } = replaced(current, edit);
      await writeText(workspace.directory, file, text, environment.config.workspace);
      const wasKnown = seen.has(sighting(file, current).revision);
      return { path: file.relative, ...(wasKnown && sighting(file, text)), replacements };
    },
  });
}

function unread(path: string, hasChanged: boolean): KeelsonError {
  const why = hasChanged ? 'has changed since it was read' : 'exists, and has not been read in this session';
  return new KeelsonError('read_before_write', `"${path}" ${why}. Read it first.`);
}

function linesOf(text: string, first: number, last: number): { range: string; totalLines: number } {
  let [start, end, totalLines] = [text.length, text.length, 0];
  for (let at = 0; at < text.length; at = text.indexOf('\n', at) + 1 || text.length) {
    totalLines++;
    if (totalLines === first) start = at;
    if (totalLines === last + 1) end = at;
  }
  return { range: text.slice(start, end), totalLines };
}

function replaced(text: string, edit: z.infer<typeof Replace>): { text: string; replacements: number } {
  // Models write "\n" whatever the file has.
  const isCrlf = text.includes('\r\n') && !/(?<!\r)\n/.test(text);
  const fitted = (piece: string): string => (isCrlf ? piece.replaceAll(/\r?\n/g, '\r\n') : piece);
  const [oldText, newText] = [fitted(edit.oldText), fitted(edit.newText)];
  const pieces = text.split(oldText, MAX_REPLACEMENTS + 2);
  const replacements = pieces.length - 1;
  if (replacements === 0) throw new KeelsonError('tool_error', 'oldText is not in the file. Read it again.');
  if (replacements > MAX_REPLACEMENTS)
    throw new KeelsonError('tool_error', `oldText occurs over ${MAX_REPLACEMENTS} times. Add context to it.`);
  if (replacements > 1 && !edit.replaceAll) {
    throw new KeelsonError('tool_error', `oldText occurs ${replacements} times. Add context to it, or set replaceAll.`);
  }
  assertTextFits(text.length + replacements * (newText.length - oldText.length));
  return { text: pieces.join(newText), replacements };
}
