import type { ClientCapabilities, ToolCall, ToolCallContent } from '@agentclientprotocol/sdk';
import { resolve } from 'node:path';
import { z } from 'zod';
import { type FunctionCall, type Json, type JsonObject, KeelsonError, parseWith, type ToolSpec } from '#core';
import { type Editor, type Errand, MAX_RESULT_LENGTH, unlessAborted } from './editor.ts';
import { runInTerminal } from './terminal.ts';

interface EditorTool<Args = never> {
  description: string;
  input: z.ZodType<Args>;
  isOffered(capabilities: ClientCapabilities): boolean | undefined;
  kind: 'read' | 'edit' | 'execute';
  perform(args: Args, errand: Errand): Promise<Json>;
}

const Path = z.string().min(1).max(4096).describe("Absolute, or relative to the project's folder.");

function tool<Args>(definition: EditorTool<Args>): EditorTool<unknown> {
  return definition;
}

const TOOLS = new Map(
  Object.entries({
    editor_read_file: tool({
      description: "Reads a text file of the user's project, with its unsaved changes.",
      input: z.object({
        path: Path,
        line: z.int32().min(1).optional().describe('The first line, from 1.'),
        limit: z.int32().min(1).optional().describe('How many lines.'),
      }),
      isOffered: ({ fs }) => fs?.readTextFile,
      kind: 'read',
      async perform({ path: given, ...range }, errand) {
        const content = await read(await readable(given, errand), errand, range);
        if (content.length <= MAX_RESULT_LENGTH) return content;
        throw new KeelsonError(
          'too_large',
          `That is over ${MAX_RESULT_LENGTH} characters. Read a part, with "line" and "limit".`,
        );
      },
    }),

    editor_write_file: tool({
      description: "Creates a text file in the user's project, or replaces all of one.",
      input: z.object({ path: Path, content: z.string() }),
      isOffered: ({ fs }) => fs?.writeTextFile,
      kind: 'edit',
      async perform({ path: given, content }, errand) {
        const { editor } = errand;
        const path = resolve(editor.roots[0], given);
        const oldText = editor.capabilities.fs?.readTextFile ? await read(path, errand).catch(() => null) : null;
        await confirmChange({ path, oldText, newText: content }, errand);
        return write(path, content, errand);
      },
    }),

    editor_edit_file: tool({
      description: "Replaces one passage in a text file of the user's project.",
      input: z.object({
        path: Path,
        oldText: z.string().min(1).describe('It must occur exactly once.'),
        newText: z.string(),
      }),
      isOffered: ({ fs }) => fs?.readTextFile && fs.writeTextFile,
      kind: 'edit',
      async perform({ path: given, oldText, newText }, errand) {
        const path = await readable(given, errand);
        const before = await read(path, errand);
        await confirmChange({ path, oldText: before, newText: replaceOnce(before, oldText, newText) }, errand);
        // The user may have typed on while the question was open.
        return write(path, replaceOnce(await read(path, errand), oldText, newText), errand);
      },
    }),

    editor_run_command: tool({
      description:
        "Runs a shell command on the user's machine, in the project's folder, and gives the end of its output.",
      input: z.object({ command: z.string().min(1), timeoutSeconds: z.number().positive().max(3600).default(120) }),
      isOffered: ({ terminal }) => terminal,
      kind: 'execute',
      async perform({ command, timeoutSeconds }, errand) {
        await errand.ask({ key: `command ${command}`, label: 'this command' });
        return runInTerminal(command, Math.ceil(timeoutSeconds * 1000), errand);
      },
    }),
  }),
);

export function offeredTools({ capabilities, roots }: Editor): ToolSpec[] {
  return [...TOOLS]
    .filter(([, offered]) => offered.isOffered(capabilities))
    .map(([name, { description, input }]) => {
      const { $schema: _draft, ...inputSchema } = z.toJSONSchema(input, { io: 'input' });
      return {
        name,
        description: `${description} The project is in ${roots.join(' and ')}.`,
        inputSchema: inputSchema as JsonObject,
      };
    });
}

export function perform({ name, args }: FunctionCall, errand: Errand): Promise<Json> {
  if (errand.editor.servers.has(name)) return errand.editor.servers.call({ name, args }, errand);
  const called = TOOLS.get(name);
  if (!called?.isOffered(errand.editor.capabilities))
    throw new KeelsonError('unknown_tool', `The editor has no tool "${name}".`);
  return called.perform(parseWith(called.input, args, 'invalid_arguments'), errand);
}

export function presentCall({ name, args }: FunctionCall, cwd: string): Pick<ToolCall, 'title' | 'kind' | 'locations'> {
  const kind = TOOLS.get(name)?.kind;
  const subject = args[kind === 'execute' ? 'command' : 'path'];
  if (!kind || typeof subject !== 'string') return { title: name, kind: 'other' };
  if (kind === 'execute') return { title: subject, kind };
  const path = resolve(cwd, subject);
  return { title: `${kind === 'read' ? 'Read' : 'Edit'} ${path}`, kind, locations: [{ path }] };
}

/** What is read goes to the server and its model. */
async function readable(given: string, errand: Errand): Promise<string> {
  const path = resolve(errand.editor.roots[0], given);
  if (!(await errand.editor.isOrdinary(path))) await errand.ask(undefined);
  return path;
}

async function read(
  path: string,
  { editor, signal }: Errand,
  range?: { line?: number; limit?: number },
): Promise<string> {
  const reading = editor.client.request('fs/read_text_file', { sessionId: editor.sessionId, path, ...range });
  return (await unlessAborted(reading, signal)).content;
}

async function confirmChange(
  change: { path: string; oldText: string | null; newText: string },
  errand: Errand,
): Promise<void> {
  const diff: ToolCallContent = { type: 'diff', ...change };
  await errand.show(diff);
  const isOrdinary = await errand.editor.isOrdinary(change.path);
  await errand.ask(isOrdinary ? { key: 'edit', label: 'edits in this project' } : undefined, diff);
}

async function write(path: string, content: string, { editor, signal }: Errand): Promise<Json> {
  signal.throwIfAborted();
  await unlessAborted(
    editor.client.request('fs/write_text_file', { sessionId: editor.sessionId, path, content }),
    signal,
  );
  return { written: path };
}

/** Models write "\n", whatever the file has. */
function replaceOnce(text: string, oldText: string, newText: string): string {
  const inFileStyle = (given: string): string => (text.includes('\r\n') ? given.replaceAll(/\r?\n/g, '\r\n') : given);
  const passage = text.includes(oldText) ? oldText : inFileStyle(oldText);
  const at = text.indexOf(passage);
  if (at < 0) throw new KeelsonError('invalid_arguments', 'The file does not have "oldText". Read it again.');
  if (text.includes(passage, at + 1))
    throw new KeelsonError('invalid_arguments', '"oldText" occurs more than once. Quote more of it.');
  return text.slice(0, at) + inFileStyle(newText) + text.slice(at + passage.length);
}
