import type { ModelRequest, PromptMessage } from './model.ts';

const CHARS_PER_TOKEN = 4;
const TOKENS_PER_FILE = 1500;

export function tokensInText(characters: number): number {
  return Math.ceil(characters / CHARS_PER_TOKEN);
}

export function tokensIn(messages: readonly PromptMessage[]): number {
  let characters = 0;
  for (const { parts } of messages) {
    for (const part of parts) {
      if ('inlineData' in part || 'fileData' in part) characters += TOKENS_PER_FILE * CHARS_PER_TOKEN;
      else characters += ('text' in part ? part.text : JSON.stringify(part)).length;
    }
  }
  return tokensInText(characters);
}

export function tokensInPrompt({ instruction = '', messages, counted, tools, outputSchema }: ModelRequest): number {
  if (counted)
    return Math.max(counted.tokens, tokensInText(instruction.length)) + tokensIn(messages.slice(counted.messages));
  const specs = tools.map(({ name, description, inputSchema }) => [name, description, inputSchema]);
  return tokensIn(messages) + tokensInText(instruction.length + JSON.stringify([specs, outputSchema]).length);
}
