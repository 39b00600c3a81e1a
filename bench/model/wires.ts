import { pingIn } from './script.ts';

export interface Entry {
  kind: 'user' | 'model' | 'call' | 'result';
  text: string;
}

interface Usage {
  input: number;
  output: number;
}

/** One provider's format. Each token is an event of its own. */
export interface Wire {
  read(body: any): Entry[];
  token(id: string, text: string, index: number, usage: Usage): string;
  end(id: string, usage: Usage): string;
  /** A whole reply that calls `echo`. */
  call(id: string, args: object, usage: Usage): string;
}

const data = (value: object) => `data: ${JSON.stringify(value)}\n\n`;
const CALL: Entry = { kind: 'call', text: '' };
const result = (value: unknown): Entry => ({ kind: 'result', text: pingIn(value) });
const said = (role: string, text: string): Entry[] => (text ? [{ kind: role === 'user' ? role : 'model', text }] : []);
const blocksOf = (content: any): any[] => (typeof content === 'string' ? [{ text: content }] : (content ?? []));

const chunk = (id: string, fields: object) =>
  data({ id: `chatcmpl-${id}`, object: 'chat.completion.chunk', created: 1_800_000_000, model: 'mock', ...fields });
const choice = (id: string, delta: object, reason: string | null = null) =>
  chunk(id, { choices: [{ index: 0, delta, finish_reason: reason }] });

function finish(id: string, reason: string, { input, output }: Usage): string {
  const usage = { prompt_tokens: input, completion_tokens: output, total_tokens: input + output };
  return `${choice(id, {}, reason)}${chunk(id, { choices: [], usage })}data: [DONE]\n\n`;
}

const chatCompletions: Wire = {
  read: ({ messages }) =>
    messages.flatMap(({ role, content, tool_calls: calls = [] }: any) => {
      if (role === 'system') return [];
      if (role === 'tool') return result(content);
      return [...blocksOf(content).flatMap(({ text }) => said(role, text)), ...calls.map(() => CALL)];
    }),
  token: (id, content, index) => choice(id, index === 0 ? { role: 'assistant', content } : { content }),
  end: (id, usage) => finish(id, 'stop', usage),
  call(id, args, usage) {
    const made = {
      index: 0,
      id: `call_${id}`,
      type: 'function',
      function: { name: 'echo', arguments: JSON.stringify(args) },
    };
    return choice(id, { role: 'assistant', tool_calls: [made] }) + finish(id, 'tool_calls', usage);
  },
};

const event = (type: string, fields: object = {}) => `event: ${type}\n${data({ type, ...fields })}`;
const blockDelta = (delta: object) => event('content_block_delta', { index: 0, delta });

function openBlock(id: string, block: object, { input }: Usage): string {
  const usage = { input_tokens: input, output_tokens: 1 };
  const message = { id: `msg_${id}`, type: 'message', role: 'assistant', model: 'mock', content: [], usage };
  return event('message_start', { message }) + event('content_block_start', { index: 0, content_block: block });
}

function closeBlock(reason: string, { output }: Usage): string {
  const ending = { delta: { stop_reason: reason, stop_sequence: null }, usage: { output_tokens: output } };
  return event('content_block_stop', { index: 0 }) + event('message_delta', ending) + event('message_stop');
}

const anthropic: Wire = {
  read: ({ messages }) =>
    messages.flatMap(({ role, content }: any) =>
      blocksOf(content).flatMap((block) => {
        if (block.type === 'tool_use') return CALL;
        return block.type === 'tool_result' ? result(block.content) : said(role, block.text);
      }),
    ),
  token: (id, text, index, usage) =>
    (index === 0 ? openBlock(id, { type: 'text', text: '' }, usage) : '') + blockDelta({ type: 'text_delta', text }),
  end: (_id, usage) => closeBlock('end_turn', usage),
  call: (id, args, usage) =>
    openBlock(id, { type: 'tool_use', id: `toolu_${id}`, name: 'echo', input: {} }, usage) +
    blockDelta({ type: 'input_json_delta', partial_json: JSON.stringify(args) }) +
    closeBlock('tool_use', usage),
};

/** The last one carries the usage. */
function candidate(part: object, usage?: Usage): string {
  return data({
    candidates: [{ index: 0, content: { role: 'model', parts: [part] }, finishReason: usage && 'STOP' }],
    usageMetadata: usage && {
      promptTokenCount: usage.input,
      candidatesTokenCount: usage.output,
      totalTokenCount: usage.input + usage.output,
    },
    modelVersion: 'mock',
  });
}

const gemini: Wire = {
  read: ({ contents }) =>
    contents.flatMap(({ role, parts }: any) =>
      parts.flatMap(({ text, functionCall, functionResponse }: any) => {
        if (functionCall) return CALL;
        return functionResponse ? result(functionResponse.response) : said(role, text);
      }),
    ),
  token: (_id, text, index, usage) => candidate({ text }, index === usage.output - 1 ? usage : undefined),
  end: () => '',
  call: (_id, args, usage) => candidate({ functionCall: { name: 'echo', args } }, usage),
};

export function wireAt(path: string): Wire | undefined {
  if (path.endsWith('/chat/completions')) return chatCompletions;
  if (path.endsWith('/messages')) return anthropic;
  return path.includes(':streamGenerateContent') ? gemini : undefined;
}
