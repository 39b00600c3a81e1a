import { expect, test } from '@jest/globals';
import { createParser } from 'eventsource-parser';
import * as fc from 'fast-check';
import { anthropicToken, geminiToken, joinTokens } from './token-runs.ts';

const frame = (event, end = '\n') => `data: ${JSON.stringify(event)}${end}${end}`;
const blockDelta = (index, delta) => ({ type: 'content_block_delta', index, delta });
const candidate = (part, more = {}) => ({ candidates: [{ content: { role: 'model', parts: [part] }, ...more }] });

function eventsIn(bytes: Buffer) {
  const events = [];
  createParser({ onEvent: ({ data }) => events.push(JSON.parse(data)) }).feed(bytes.toString());
  return events;
}

const joined = (events, finder, end?) =>
  eventsIn(joinTokens(Buffer.from([{}, ...events].map((event) => frame(event, end)).join('')), finder)).slice(1);

test("Anthropic's tokens are joined within a block, and no signature is touched", () => {
  const thought = (thinking) => blockDelta(0, { type: 'thinking_delta', thinking });
  const signed = blockDelta(0, { type: 'signature_delta', signature: 's' });
  const said = (index, text) => blockDelta(index, { type: 'text_delta', text });
  expect(
    joined([thought('a'), thought('é'), signed, signed, said(1, 'c'), said(1, '"'), said(2, 'e')], anthropicToken),
  ).toEqual([thought('aé'), signed, signed, said(1, 'c"'), said(2, 'e')]);
});

test("Gemini's tokens keep the last count, and stay apart from thoughts, signatures and the end", () => {
  const counted = (text, count) => ({ ...candidate({ text }), usageMetadata: { candidatesTokenCount: count } });
  const others = [
    candidate({ text: 'c' }),
    candidate({ text: 'd', thought: true }),
    candidate({ text: 'e', thoughtSignature: 's' }),
    candidate({ text: 'f' }),
    candidate({ text: 'g' }, { finishReason: 'STOP' }),
  ];
  expect(joined([counted('a', 1), counted('b', 2), ...others], geminiToken, '\r\n')).toEqual([
    counted('ab', 2),
    ...others,
  ]);
});

test('any text arrives exactly, wherever the reads are cut', () => {
  const tokens = fc.array(fc.string({ unit: 'binary', maxLength: 4 }), { maxLength: 20 });
  const property = fc.property(tokens, fc.array(fc.nat(2000), { maxLength: 4 }), (texts, cuts) => {
    const events = texts.map(
      (text) => `event: content_block_delta\n${frame(blockDelta(0, { type: 'text_delta', text }))}`,
    );
    const bytes = Buffer.from(events.join(''));
    const reads = [0, ...cuts].sort((a, b) => a - b).map((at, i, all) => bytes.subarray(at, all[i + 1]));
    const arrived = eventsIn(Buffer.concat(reads.map((read) => joinTokens(read, anthropicToken))));
    expect(arrived.map(({ delta }) => delta.text).join('')).toBe(texts.join(''));
  });
  return fc.assert(property, { seed: 1, numRuns: 300 });
});
