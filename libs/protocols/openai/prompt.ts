import {
  type Content,
  faultAt,
  type FunctionCall,
  parseIfJson,
  isJsonObject,
  type Part,
  type Path,
  type PromptMessage,
} from '#core';
import { filePart } from '../data-url.ts';
import { type Message, plainText, type UserPart } from './request.ts';

/** The conversation of a request. */
export function promptOf(messages: readonly Message[]): PromptMessage[] {
  const prompt: PromptMessage[] = [];
  let open: { index: number; places: Map<string, number>; calls: FunctionCall[]; results: Part[] } | undefined;
  const assertAnswered = (): void => {
    const [id] = open?.places.keys() ?? [];
    if (open && id !== undefined)
      throw faultAt(
        'invalid_request',
        ['messages', open.index, 'tool_calls'],
        `No "tool" message follows for "${id}".`,
      );
  };
  for (const [index, message] of messages.entries()) {
    if (message.role === 'tool') {
      const place = open?.places.get(message.tool_call_id);
      if (!open || place === undefined)
        throw faultAt('invalid_request', ['messages', index, 'tool_call_id'], 'The message before has no such call.');
      const { id, name } = open.calls[place]!;
      open.results[place] = { functionResponse: { id, name, response: plainText(message.content) } };
      open.places.delete(id);
      continue;
    }
    assertAnswered();
    if (message.role === 'user') prompt.push(userContentOf(message.content, ['messages', index, 'content']));
    if (message.role !== 'assistant') continue;
    const text = plainText(message.content);
    const calls = (message.tool_calls ?? []).map(({ id, function: called }) =>
      callOf(id, called.name, called.arguments),
    );
    const parts: Part[] = [...(text ? [{ text }] : []), ...calls.map((functionCall) => ({ functionCall }))];
    if (parts.length > 0) prompt.push({ role: 'model', parts });
    if (calls.length === 0) continue;
    open = { index, calls, results: [], places: new Map(calls.map(({ id }, place) => [id, place])) };
    if (open.places.size < calls.length)
      throw faultAt('invalid_request', ['messages', index, 'tool_calls'], 'Each call needs an id of its own.');
    prompt.push({ role: 'function', parts: open.results });
  }
  assertAnswered();
  return prompt;
}

export function userContentOf(content: string | UserPart[], path: Path): Content {
  const parts =
    typeof content === 'string' ? [{ text: content }] : content.map((part, i) => partOf(part, [...path, i]));
  if (parts.every((part) => 'text' in part && !part.text)) throw faultAt('invalid_request', path, 'It is empty.');
  return { role: 'user', parts };
}

function partOf(part: UserPart, path: Path): Part {
  switch (part.type) {
    case 'text':
      return { text: part.text };
    case 'image_url':
      return filePart(part.image_url.url, [...path, 'image_url', 'url']);
    case 'file':
      return filePart(part.file.file_data, [...path, 'file', 'file_data']);
    case 'input_audio':
      return filePart(`data:audio/${part.input_audio.format};base64,${part.input_audio.data}`, [
        ...path,
        'input_audio',
      ]);
  }
}

function callOf(id: string, name: string, text: string): FunctionCall {
  const args = parseIfJson(text || '{}');
  if (isJsonObject(args)) return { id, name, args };
  // A model may have written them so.
  return { id, name, args: {}, malformedArgs: text };
}
