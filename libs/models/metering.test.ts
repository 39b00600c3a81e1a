import { expect, test } from '@jest/globals';
import { resilientModel } from './resilient-model.ts';

const policy = { maxAttempts: 1, delayMs: 0, maxDelayMs: 0, firstTokenMs: 60_000, silenceMs: 60_000 };

/** What the meter is told of a call that writes 1,000 tokens, and then ends with `usage` or else is cancelled. */
function chargeFor(fields, usage?) {
  const { promise, resolve } = Promise.withResolvers();
  const call = async (_request, attempt) => {
    attempt.emit('text', 'x'.repeat(4000));
    return usage ? { parts: [], finishReason: 'stop', usage } : new Promise(() => {});
  };
  const target = { kind: 'openrouter', labels: ['openrouter', '_other'], call, secrets: [], ...fields };
  const model = resilientModel({ targets: [target], policy, meter: async () => resolve });
  const chunks = model.stream({ messages: [], tools: [], signal: new AbortController().signal });
  const read = usage ? Array.fromAsync(chunks) : chunks.next().then(() => chunks.return());
  return read.then(() => promise).then(({ cost }) => cost);
}

test('a cancelled call is not free where the provider tells its cost only at the end', async () => {
  const name = 'openrouter/cheap';
  expect(await chargeFor({ name })).toBeCloseTo(0.075, 3);
  expect(await chargeFor({ name }, { inputTokens: 0, outputTokens: 2000, cost: 0.002 })).toBe(0.002);
  expect(await chargeFor({ name })).toBeCloseTo(0.001, 5);

  const own = { name, labels: ['_tenant', '_other'] };
  await chargeFor(own, { inputTokens: 0, outputTokens: 2000, cost: 0 });
  expect([await chargeFor(own), await chargeFor({ name })]).toEqual([null, expect.closeTo(0.001, 5)]);
  expect(await chargeFor({ name, price: { input: 0, output: 3 } })).toBe(0.003);
});
