import { hash } from 'node:crypto';
import type {
  CallToolResult,
  ContentBlock,
  jsonSchemaValidator,
  ReadResourceResult,
} from '@modelcontextprotocol/client';
import { type Artifacts, type Json, type JsonObject, KeelsonError, MediaType, type ToolContext } from '#core';
import { type SessionArtifacts, sessionArtifacts } from '../artifacts/session-artifacts.ts';
import { parseExactJson } from '../exact-json.ts';
import { lenientCheck } from '../lenient-check.ts';

/** Each takes a commit of its own. */
const MAX_FILES = 100;

type SaveFile = SessionArtifacts['save'];

/** Saves the files of one answer. */
export function fileSaver(artifacts: Artifacts, context: ToolContext): SaveFile {
  let files = 0;
  return (name, content) => {
    if (++files > MAX_FILES) throw new KeelsonError('too_large', `An answer may have ${MAX_FILES} files.`);
    return sessionArtifacts(artifacts, context).save(name, content);
  };
}

/** The SDK's own would run a tenant's patterns on the backtracking engine. */
export const outputValidator: jsonSchemaValidator = {
  getValidator: (schema) => (value) => {
    const problem = lenientCheck(schema as JsonObject)(value as Json);
    return problem === undefined
      ? { valid: true, data: value as never, errorMessage: undefined }
      : { valid: false, data: undefined, errorMessage: `${problem}. The tool did run.` };
  },
};

export function textIn({ content }: CallToolResult): string {
  return content.flatMap((block) => (block.type === 'text' ? [block.text] : [])).join('\n');
}

/** Structured content or plain text where that is all that there is, and else both with their blocks. */
export async function readToolResult(result: CallToolResult, save: SaveFile): Promise<Json> {
  const structured = result.structuredContent as Json | undefined;
  if (result.content.every(({ type }) => type === 'text')) {
    const text = textIn(result);
    if (structured === undefined) return text;
    // The protocol advises servers to repeat structured content as text.
    if (text === '' || JSON.stringify(parseExactJson(text)) === JSON.stringify(structured)) return structured;
  }
  const content: Json[] = [];
  for (const block of result.content) content.push(await readBlock(block, save));
  return { content, ...(structured !== undefined && { structuredContent: structured }) };
}

export async function readBlock(block: ContentBlock, save: SaveFile): Promise<JsonObject> {
  switch (block.type) {
    case 'text':
      return { type: 'text', text: block.text };
    case 'image':
    case 'audio':
      return { type: block.type, ...(await keep(block.data, block.mimeType, save)) };
    case 'resource':
      return { type: 'resource', ...(await readContents(block.resource, save)) };
    case 'resource_link':
      return summaryOf(block);
  }
}

export async function readContents(
  contents: ReadResourceResult['contents'][number],
  save: SaveFile,
): Promise<JsonObject> {
  if ('text' in contents) return summaryOf(contents);
  return { uri: contents.uri, ...(await keep(contents.blob, contents.mimeType, save)) };
}

/** Without what is meant for a user interface. */
export function summaryOf(item: object): JsonObject {
  const { _meta, icons: _icons, annotations: _annotations, ...rest } = item as JsonObject;
  return rest;
}

/** Bytes would fill the prompt with base64, so they become an artifact. */
async function keep(base64: string, declared: string | undefined, save: SaveFile): Promise<JsonObject> {
  const mimeType = MediaType.safeParse(declared).data ?? 'application/octet-stream';
  const data = Buffer.from(base64, 'base64');
  const artifact = `mcp-${hash('sha256', data).slice(0, 12)}`;
  try {
    await save(artifact, { mimeType, data });
    return { mimeType, size: data.length, artifact };
  } catch (error) {
    // The call has had its effect, so it must not look like one that failed.
    return {
      mimeType,
      size: data.length,
      note: `It could not be kept.${error instanceof KeelsonError ? ` ${error.message}` : ''}`,
    };
  }
}
