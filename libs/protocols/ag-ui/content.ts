import { type ContentPart, contentToText, type Message, type ToolCall, type UserMessage } from '@ag-ui/core';
import {
  callsOf,
  type Content,
  type FunctionCall,
  isJsonObject,
  parseIfJson,
  type Part,
  renderJson,
  textOf,
} from '#core';
import { filePart, isDataUrl } from '../data-url.ts';

/** Marks a `file` source as one of the session's artifacts. */
export const PROVIDER = 'keelson';

export function partsOf(content: UserMessage['content']): Part[] {
  return typeof content === 'string' ? [{ text: content }] : content.map(partOf);
}

function partOf(part: ContentPart): Part {
  if (part.type === 'text') return { text: part.text };
  const { source } = part;
  if (source.type === 'data') return { inlineData: { mimeType: source.mimeType, data: source.value } };
  if (source.type === 'file' && source.provider === PROVIDER) return { fileData: { artifact: source.value } };
  if (isDataUrl(source.value)) return filePart(source.value, ['messages']);
  // Nothing is fetched on a client's word. An agent with a tool for the web can follow the link.
  return { text: `[${part.type}: ${source.value}]` };
}

export function userMessageOf(id: string, parts: readonly Part[]): UserMessage {
  const isPlain = parts.every((part) => 'text' in part);
  return { id, role: 'user', content: isPlain ? textOf(parts) : parts.flatMap(contentPartOf) };
}

export function contentPartOf(part: Part): ContentPart[] {
  if ('text' in part) return [{ type: 'text', text: part.text }];
  if ('data' in part) return [{ type: 'text', text: renderJson(part.data) }];
  if ('inlineData' in part) {
    const { mimeType, data: value } = part.inlineData;
    return [{ type: mediumOf(mimeType), source: { type: 'data', value, mimeType } }];
  }
  if (!('fileData' in part)) return [];
  const { mimeType, artifact: value } = part.fileData;
  return [{ type: mediumOf(mimeType), source: { type: 'file', provider: PROVIDER, value, mimeType } }];
}

function mediumOf(mimeType = ''): Exclude<ContentPart['type'], 'text'> {
  return (['image', 'audio', 'video'] as const).find((medium) => mimeType.startsWith(`${medium}/`)) ?? 'document';
}

export function argumentsOf({ args, malformedArgs }: FunctionCall): string {
  return malformedArgs ?? JSON.stringify(args);
}

export function resultIdOf(toolCallId: string): string {
  return `${toolCallId}_result`;
}

/** A message of a prompt, as AG-UI has it. Each result is a message of its own. */
export function messagesOf(id: string, { role, parts }: Content): Message[] {
  if (role === 'user') return [userMessageOf(id, parts)];
  if (role === 'function') {
    return parts.flatMap((part): Message[] => {
      if (!('functionResponse' in part)) return [];
      const { id: toolCallId, response } = part.functionResponse;
      return [{ id: resultIdOf(toolCallId), role: 'tool', toolCallId, content: renderJson(response) }];
    });
  }
  const calls = callsOf(parts).map((call): ToolCall => ({
    id: call.id,
    type: 'function',
    function: { name: call.name, arguments: argumentsOf(call) },
  }));
  return [{ id, role: 'assistant', content: textOf(parts), toolCalls: calls.length > 0 ? calls : undefined }];
}

/** A history from elsewhere, as a prompt. A call without a result is left out, since no provider takes one. */
export function importHistory(messages: readonly Message[]): { id: string; content: Content }[] {
  const results = new Map(messages.flatMap((each) => (each.role === 'tool' ? [[each.toolCallId, each] as const] : [])));
  return messages.flatMap((message): { id: string; content: Content }[] => {
    const { id } = message;
    if (message.role === 'user') return [{ id, content: { role: 'user', parts: partsOf(message.content) } }];
    if (message.role !== 'assistant') return [];
    const made: Part[] = message.content ? [{ text: message.content }] : [];
    const answers: Part[] = [];
    for (const call of message.toolCalls ?? []) {
      const result = results.get(call.id);
      if (!result) continue;
      const response = result.error === undefined ? contentToText(result.content) : { error: result.error };
      made.push({ functionCall: functionCallOf(call) });
      answers.push({ functionResponse: { id: call.id, name: call.function.name, response } });
    }
    const contents: Content[] = [
      { role: 'model', parts: made },
      { role: 'function', parts: answers },
    ];
    return contents.filter(({ parts }) => parts.length > 0).map((content) => ({ id, content }));
  });
}

function functionCallOf({ id, function: { name, arguments: text } }: ToolCall): FunctionCall {
  const args = parseIfJson(text || '{}');
  return isJsonObject(args) ? { id, name, args } : { id, name, args: {}, malformedArgs: text };
}
