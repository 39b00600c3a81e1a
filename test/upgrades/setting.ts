import type { KeelsonOptions } from '../support/server.ts';

/** Its model and tools come from an extension, so that a dump holds no address. */
const EXTENSION = `
import { defineTool } from 'keelson';
import { z } from 'zod';

const tool = (name) => defineTool({ name, description: name, input: z.object({}), execute: () => name + ' done' });
const model = {
  async *stream({ messages }) {
    const said = messages.flatMap(({ parts }) => parts.map((part) => part.text ?? part.functionResponse?.response ?? []).flat());
    const last = said.at(-1);
    if (last === 'stall' && process.env.STALLS) await new Promise(() => {});
    const isCall = last === 'pay' || last === 'report';
    const parts = [isCall ? { functionCall: { id: 'one', name: last, args: {} } } : { text: said.join(' > ') }];
    const usage = { inputTokens: 10, outputTokens: 5, cost: 0.5 };
    yield { type: 'reply', reply: { parts, model: 'own/m', finishReason: isCall ? 'tool_calls' : 'stop', usage } };
  },
};
export default { tools: [tool('pay'), tool('report')], providers: { own: model } };
`;

/** The same for the server that made a dump and for the one that opens it. */
export const SETTING = {
  config: 'extensions = ["./extension.js"]\n[runtime]\nlease_seconds = 2\n',
  files: { 'extension.js': EXTENSION },
} satisfies KeelsonOptions;
