import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { toWire } from '#core';
import { cases } from '../../../test/fuzz/values.ts';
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

/** A branch's step: it streams its text, perhaps after a try that failed, and makes calls that all have one id. */
const Step = fc.record({
  pieces: fc.array(fc.string({ minLength: 1, maxLength: 3, unit: 'grapheme' }), { maxLength: 3 }),
  isRetried: fc.boolean(),
  calls: fc.array(fc.record({ fails: fc.boolean(), value: fc.option(fc.nat(9)) }), { maxLength: 2 }),
});

function eventsOfStep({ pieces, isRetried, calls }, id: string): object[] {
  const piece = (text, offset) => ({ type: 'delta', kind: 'text', id, text, offset });
  const parts = [{ text: pieces.join('') }, ...calls.map(() => asks)];
  return [
    ...(isRetried ? [piece('lost', 0), { type: 'retry' }] : []),
    ...pieces.map((text, i) => piece(text, pieces.slice(0, i).join('').length)),
    { type: 'message', id, content: { role: 'model', parts }, usage: { inputTokens: 1, outputTokens: 1 } },
    ...calls.map(({ fails, value }) => ({
      type: 'tool.result',
      callId: 'c',
      name: 'look',
      response: id,
      error: fails ? { code: 'timeout', message: 'Late.' } : undefined,
      stateDelta: { last: value },
    })),
  ];
}

function frozen(value) {
  if (typeof value === 'object' && value && !Object.isFrozen(value))
    Object.values(Object.freeze(value)).forEach(frozen);
  return value;
}

test('however branches interleave, and events are batched, repeated or stripped of deltas, the result is the same', async () => {
  const Branches = fc.array(fc.array(Step, { maxLength: 3 }), { minLength: 1, maxLength: 3 });
  const property = fc.property(Branches, fc.array(fc.nat(5), { minLength: 20 }), (branches, dice) => {
    let rolls = 0;
    const roll = () => dice[rolls++ % dice.length];
    const steps = new Map(branches.flatMap((own, b) => own.map((step, s) => [`${b}.${s}`, step] as const)));
    const queues = branches.map((own, b) =>
      own.flatMap((step, s) => eventsOfStep(step, `${b}.${s}`)).map((event) => ({ ...event, scope: `/${b}` })),
    );
    const log: any[] = [];
    for (let seq = 0, open; (open = queues.filter(({ length }) => length > 0)).length > 0;) {
      const event: any = open[roll() % open.length].shift();
      log.push(event.type === 'delta' ? event : { ...event, seq: ++seq });
    }
    const events = log.map((event) => frozen(wire(event)));

    const whole = fold(EMPTY_CONVERSATION, events);
    const said = log.filter(({ type }) => type === 'message').map(({ id }) => ({ id, ...steps.get(id)! }));
    expect(whole.messages).toMatchObject(
      said.map(({ id, pieces, calls }) => ({
        id,
        text: pieces.join(''),
        toolCalls: calls.map(({ fails }) => ({ status: fails ? 'failed' : 'completed', result: id })),
      })),
    );
    const last = log.findLast(({ stateDelta }) => stateDelta)?.stateDelta.last ?? undefined;
    expect([whole.drafts, whole.state.last, whole.usage.inputTokens]).toEqual([[], last, steps.size]);
    expect(
      fold(
        EMPTY_CONVERSATION,
        events.filter(({ seq }) => seq),
      ),
    ).toEqual(whole);

    let conversation = EMPTY_CONVERSATION;
    for (let from = 0, to = 0; from < events.length; from = to) {
      to += 1 + roll();
      // A reader that comes back may be sent stored events again.
      const again = events.slice(Math.max(0, from - roll()), from).filter(({ seq }) => seq);
      conversation = frozen(fold(conversation, [...again, ...events.slice(from, to)]));
      for (const { id, text } of conversation.drafts) {
        const { pieces } = steps.get(id)!;
        expect(['lost', ...pieces.map((_, i) => pieces.slice(0, i + 1).join(''))]).toContain(text);
      }
    }
    expect(conversation).toEqual(whole);
  });
  await fc.assert(property, cases(100));
});
