import { type Content, type JsonObject, type Part, reasoningOf, renderJson, textOf } from '#core';
import { type InlineData, mediaKindOf } from '../media.ts';
import { dataUrl, type Dialect, type Fields } from './dialects.ts';

/** `before` is the role of the message that they follow. */
export function chatMessages(history: readonly Content[], dialect: Dialect, before?: Content['role']): object[] {
  const messages: object[] = [];
  let previous = before;
  for (const { role, parts } of history) {
    if (role === 'model') {
      messages.push(assistantMessage(parts, dialect));
    } else if (role === 'user') {
      if (previous === 'function' && dialect.answersResults)
        messages.push({ role: 'assistant', content: '[Interrupted]' });
      messages.push({ role, content: userContent(parts, dialect) });
    } else {
      for (const part of parts) {
        if (!('functionResponse' in part)) continue;
        const { id, response } = part.functionResponse;
        messages.push({ role: 'tool', tool_call_id: id, content: renderJson(response) });
      }
    }
    previous = role;
  }
  return messages;
}

/** A string where that will do, since text-only servers refuse a list. */
function userContent(parts: readonly Part[], dialect: Dialect): string | JsonObject[] {
  if (parts.every((part) => 'text' in part)) return parts.map(({ text }) => text).join('\n\n');
  return parts.map((part) =>
    'inlineData' in part
      ? (dialect.media?.(part.inlineData) ?? mediaBlock(part.inlineData))
      : { type: 'text', text: textOf([part]) },
  );
}

function mediaBlock(file: InlineData): JsonObject {
  const kind = mediaKindOf(file.mimeType);
  if (kind === 'image') return { type: 'image_url', image_url: { url: dataUrl(file) } };
  if (kind === 'video') return { type: 'video_url', video_url: { url: dataUrl(file) } };
  if (kind === 'pdf') return { type: 'file', file: { filename: 'document.pdf', file_data: dataUrl(file) } };
  const format = file.mimeType === 'audio/mpeg' ? 'mp3' : file.mimeType.slice('audio/'.length);
  return { type: 'input_audio', input_audio: { data: file.data, format } };
}

function assistantMessage(parts: readonly Part[], dialect: Dialect): object {
  const text = textOf(parts);
  const calls: Fields[] = [];
  let replay: JsonObject | undefined;
  for (const part of parts) {
    if ('reasoning' in part) replay = part.replay;
    if (!('functionCall' in part)) continue;
    const { id, name, args } = part.functionCall;
    const extra = part.replay?.extra;
    calls.push({ id, type: 'function', function: { name, arguments: JSON.stringify(args) }, extra_content: extra });
  }
  return {
    role: 'assistant',
    content: text,
    ...dialect.reasoning?.(reasoningOf(parts), replay, text),
    tool_calls: calls.length > 0 ? calls : undefined,
  };
}
