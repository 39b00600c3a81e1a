import { type Part, TaskState, type TaskStatus } from '@a2a-js/sdk';
import {
  type AgentContext,
  type AgentReply,
  canonicalJson,
  isDeclined,
  type Json,
  type JsonObject,
  NewArtifactName,
  renderJson,
} from '#core';
import { dataIn, mediaTypeOr, part, textIn, textPart, toParts, valuePart } from './parts.ts';
import { type ListedPause, pausesIn, wordingOf } from './questions.ts';
import type { Connection } from './remote-connection.ts';

/** The request, and what other agents have said since. The remote context has all that came before. */
export async function requestParts(context: AgentContext): Promise<Part[]> {
  const { request, artifacts, session } = context;
  const said = context.conversation();
  const fresh = said.slice(said.findLastIndex(({ role }) => role !== 'user') + 1);
  const asked = canonicalJson(request.parts);
  const from = fresh.findLastIndex(({ parts }) => canonicalJson(parts) === asked);
  const messages = fresh.length > 0 ? fresh.slice(Math.max(from, 0)) : [request];
  return toParts(
    messages.flatMap(({ parts }) => parts),
    async (filename, version) => {
      const file = await artifacts.load(session, filename, version);
      return file && part({ $case: 'raw', value: Buffer.from(file.data) }, { filename, mediaType: file.mimeType });
    },
  );
}

/** Puts a remote task's question to our own user, and returns the parts that answer it. */
export async function relay({ state, message }: TaskStatus, context: AgentContext): Promise<Part[]> {
  const parts = message?.parts ?? [];
  const pauses = pausesIn(parts);
  if (pauses) return [valuePart({ answers: await Promise.all(pauses.map((pause) => answerTo(pause, context))) })];
  const question = textIn(parts) || dataIn(parts).map(renderJson).join('\n') || 'The remote agent needs more input.';
  const kind = state === TaskState.TASK_STATE_AUTH_REQUIRED ? 'auth' : 'input';
  const value = await context.ask({ kind, message: question });
  return [value === null ? textPart('Done. Please go on.') : valuePart(value)];
}

/** Each pause keeps its kind and its answerer: our key at the other side must not let a user approve for staff. */
async function answerTo(pause: ListedPause, context: AgentContext): Promise<JsonObject> {
  const { id: pauseId, by, url, schema } = pause;
  const kind = pause.kind === 'client_tool' ? 'input' : pause.kind;
  try {
    const value = await context.ask({ kind, by, url, schema, message: wordingOf(pause) });
    return kind === 'approval' ? { pauseId, decision: 'approve' } : { pauseId, value };
  } catch (error) {
    if (!isDeclined(error)) throw error;
    return { pauseId, decision: 'deny', reason: error.message };
  }
}

/** The text has been written already. Files become artifacts, except for links to other origins, which stay links. */
export async function replyOf(parts: Part[], connection: Connection, context: AgentContext): Promise<AgentReply> {
  const data: Json[] = dataIn(parts);
  const names: string[] = [];
  for (const { content, filename, mediaType } of parts) {
    if (content?.$case !== 'raw' && content?.$case !== 'url') continue;
    if (content.$case === 'url' && !connection.isOwn(content.value)) {
      data.push({ url: content.value, filename, mediaType });
      continue;
    }
    const isUsable = NewArtifactName.safeParse(filename).success && !filename.startsWith('user:');
    const name = isUsable ? filename : `remote-file-${names.length + 1}`;
    names.push(name);
    await context.step(
      'save_file',
      async (call) => {
        const file = { mimeType: mediaTypeOr(mediaType), data: await bytesOf(content.value, connection) };
        const { version } = await context.artifacts.save(context.session, name, file);
        call.noteArtifact?.(name, version);
        return { name, version };
      },
      { idempotent: true },
    );
  }
  const hasText = textIn(parts) !== '';
  if (!hasText && data.length > 0) return { output: data.length === 1 ? data[0] : data };
  if (!hasText && names.length > 0) return { parts: [{ text: `Saved: ${names.join(', ')}` }] };
  return { parts: data.map((value) => ({ text: `\n\n${renderJson(value)}` })) };
}

async function bytesOf(source: Buffer | string, connection: Connection): Promise<Uint8Array> {
  if (typeof source !== 'string') return source;
  const response = await connection.fetch(source);
  if (!response.ok) throw new Error(`A file of the remote agent could not be fetched (${response.status}).`);
  return response.bytes();
}
