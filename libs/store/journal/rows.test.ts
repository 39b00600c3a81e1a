import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { decodeRows, ROW_SEPARATOR, Rows } from './rows.ts';

const session = { appName: 'helper', userId: 'ann' };
const text = fc.oneof(fc.string({ unit: 'binary' }), fc.constantFrom('', '\n', ROW_SEPARATOR, 'x'.repeat(40_000)));
const part = fc.oneof(
  fc.record({ text }),
  fc.record({ text, replay: fc.constant({ id: 1 }) }),
  fc.constant({ data: 1 }),
);
const body = fc.oneof(
  fc.record({
    type: fc.constant('message'),
    turnComplete: fc.constantFrom(true, undefined),
    finishReason: fc.constantFrom('stop', 'length', undefined),
    content: fc.record({ role: fc.constantFrom('user', 'model'), parts: fc.array(part, { maxLength: 2 }) }),
  }),
  fc.record({ type: fc.constant('context'), text }),
  fc.record({
    type: fc.constant('run.started'),
    auth: fc.record({ userId: fc.constantFrom('ann', 'bob'), claims: fc.constantFrom({}, { plan: 'gold' }) }),
  }),
);
const place = fc.record({
  author: fc.constantFrom('helper', 'user', 'critic'),
  runId: fc.constantFrom('', 'one', 'two'),
  time: fc.constantFrom(0, 1_800_000_000.001, 1_800_000_000.002),
});

test('any stretch of any events is read back as it was written', async () => {
  const anyEvents = fc.array(fc.tuple(body, place), { minLength: 1, maxLength: 12 });
  await fc.assert(
    fc.property(anyEvents, fc.nat(12), fc.nat(12), (pairs, after, length) => {
      const events: any[] = pairs.map(([fields, at], i) => ({ ...fields, ...at, seq: i + 1 }));
      const page = new Rows(session, events).list.map((row) => `${row.end}\n${row.time}\n${row.body}`);
      expect(decodeRows(page.join(ROW_SEPARATOR), session, after, after + length)).toEqual(
        events.slice(after, after + length),
      );
    }),
    { seed: 7, numRuns: 300 },
  );
});
