import { expect, test } from '@jest/globals';
import { toWire } from '#core';
import { EMPTY_CONVERSATION } from './conversation.ts';
import { fold } from './fold.ts';

const wire = (fields: object) => toWire({ runId: 'r', time: 1, author: 'a', ...fields } as any);
const delta = (id: string, text: string, offset: number, more = {}) =>
  wire({ type: 'delta', kind: 'text', id, text, offset, ...more });
const message = (seq: number, parts: object[], more = {}) =>
  wire({ type: 'message', seq, content: { role: 'model', parts }, ...more });
const asks = { functionCall: { id: 'c', name: 'look', args: {} } };
const result = (seq: number, response: unknown, more = {}) =>
  wire({ type: 'tool.result', seq, callId: 'c', name: 'look', response, ...more });

test('branches have their own drafts, and a retry drops only its own', () => {
  const [left, right] = [{ scope: '/left' }, { scope: '/right' }];
  const both = fold(EMPTY_CONVERSATION, [
    delta('l', 'hm', 0, { ...left, kind: 'reasoning' }),
    delta('l', 'on', 0, left),
    delta('r', 'two', 0, right),
    delta('l', 'one', 0, left),
    wire({ type: 'tool.args', id: 'r', index: 0, name: 'look', text: '{"a', offset: 0, ...right }),
  ]);
  expect(both.drafts).toMatchObject([
    { reasoning: 'hm', text: 'one' },
    { text: 'two', toolCalls: [{ argsText: '{"a' }] },
  ]);
  const retried = fold(both, wire({ type: 'retry', seq: 1, ...left }));
  expect(retried.drafts).toHaveLength(1);
  expect(retried.drafts[0]).toBe(both.drafts[1]);
});

test('what an event does not change keeps its identity, and its input is left as it was', () => {
  const before = fold(EMPTY_CONVERSATION, [message(1, [{ text: 'hi' }]), message(2, [asks])]);
  const copy = JSON.stringify(before);
  expect(fold(before, message(2, [asks]))).toBe(before);
  expect(fold(before, delta('d', 'x', 0)).messages).toBe(before.messages);
  const after = fold(before, [
    wire({ type: 'tool.progress', callId: 'c', name: 'look', progress: 50 }),
    result(3, 'seen'),
  ]);
  expect(after.messages[1]!.toolCalls).toMatchObject([{ status: 'completed', progress: 50, result: 'seen' }]);
  expect(after.messages[0]).toBe(before.messages[0]);
  for (const field of ['state', 'usage', 'drafts', 'pauses', 'artifacts'] as const)
    expect(after[field]).toBe(before[field]);
  expect(JSON.stringify(before)).toBe(copy);
});

test("a result finds its call, though a provider's ids repeat", () => {
  const { messages } = fold(EMPTY_CONVERSATION, [
    message(1, [asks, asks]),
    message(2, [asks], { scope: '/other' }),
    result(3, 'first'),
    result(4, null, { error: { code: 'timeout', message: 'Late.' } }),
  ]);
  expect(messages.map(({ toolCalls }) => toolCalls.map(({ status }) => status))).toEqual([
    ['completed', 'failed'],
    ['pending'],
  ]);
});

test('a rewind takes back messages, and leaves state and usage', () => {
  const usage = { inputTokens: 2, outputTokens: 1, cost: 0.5 };
  const conversation = fold(EMPTY_CONVERSATION, [
    message(1, [{ text: 'kept' }, { fileData: { artifact: 'a.png' } }], { usage, stateDelta: { gone: 1 } }),
    message(2, [{ text: 'taken back' }], { usage, stateDelta: { gone: null, 'temp:x': 1, topic: 'keels' } }),
    wire({ type: 'rewind', seq: 3, to: 1 }),
  ]);
  expect(conversation.messages).toMatchObject([{ text: 'kept', attachments: [{ fileData: { artifact: 'a.png' } }] }]);
  expect([conversation.state, conversation.usage.cost]).toEqual([{ topic: 'keels' }, 1]);
});
