import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { GrowingPrompt } from './growing-prompt.ts';

const TOOLS = [{ name: 'look', description: '', inputSchema: {} }];
const SIGNED = { reasoning: { text: 'hm' }, replay: { signature: 's' } };

function open() {
  const rendered = [];
  const prompt = new GrowingPrompt({ provider: 'own', accepts: [] }, 'model', (messages, previous) => {
    rendered.push(...messages);
    return messages.map((message, i) => ({ ...message, follows: messages[i - 1]?.role ?? previous }));
  });
  return { prompt, rendered };
}

const user = (text) => ({ role: 'user', parts: [{ text }] });

test('a step writes only the messages that it adds', () => {
  const { prompt, rendered } = open();
  const request: any = { tools: TOOLS, memo: new Map(), messages: [user('a'), user('b')] };
  prompt.write(request);
  prompt.write({ ...request, messages: [...request.messages, user('c')] });
  expect(rendered).toEqual([user('a'), user('b'), user('c')]);
});

test('a prompt is the same whether it grew or was written at once', () => {
  const moves = fc.array(fc.constantFrom('ask', 'say', 'think', 'call', 'instruct', 'forget', 'again'), {
    maxLength: 12,
  });
  const property = fc.property(moves, (played) => {
    const { prompt } = open();
    let request: any = { instruction: '', tools: TOOLS, memo: new Map(), messages: [] };
    for (const move of played) {
      const grown = prompt.write(request);
      const whole = open().prompt.write({ ...request, memo: undefined });
      expect(grown.pieces.flat()).toEqual(whole.pieces.flat());
      const [signed] = grown.prefix.stamp([SIGNED]);
      expect([signed]).toEqual(whole.prefix.stamp([SIGNED]));

      const own = (...parts) => ({ role: 'model', model: 'own/model', parts });
      const call = { id: 'reused', name: 'look' };
      const added = {
        ask: [user('why')],
        say: [own({ text: 'so' })],
        think: [own(signed)],
        call: [
          own(signed, { functionCall: { ...call, args: {} } }),
          { role: 'function', parts: [{ functionResponse: { ...call, response: 1 } }] },
        ],
      }[move];
      request = {
        ...request,
        instruction: request.instruction + (move === 'instruct' ? '!' : ''),
        messages: [...request.messages.slice(move === 'forget' ? 1 : 0), ...(added ?? [])],
      };
    }
  });
  return fc.assert(property, { seed: 1, numRuns: 300 });
});
