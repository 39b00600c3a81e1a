import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { Cipher } from './cipher.ts';

const cipher = new Cipher('k'.repeat(32));
const other = new Cipher('j'.repeat(32));
const anyText = fc.string({ unit: fc.nat(0xffff).map((code) => String.fromCharCode(code)) });

test('any string comes back, also in another process', async () => {
  const again = new Cipher('k'.repeat(32));
  await fc.assert(
    fc.property(anyText, anyText, (text, context) => again.open(cipher.seal(text, context), context) === text),
    { seed: 1, examples: [['\ud800\u0000', '']] },
  );
});

test('equal secrets do not look equal', () => {
  expect(cipher.seal('secret', 'row')).not.toBe(cipher.seal('secret', 'row'));
});

test('another key, another context or any altered byte does not open', () => {
  const sealed = cipher.seal('secret', 'row');
  const bytes = Buffer.from(sealed.slice(cipher.label.length), 'base64url');
  const altered = [...bytes.keys()].flatMap((at) =>
    [bytes.with(at, bytes[at] ^ 1), bytes.subarray(0, at)].map(
      (body) => cipher.label + Buffer.from(body).toString('base64url'),
    ),
  );
  const attempts = [
    () => other.open(sealed, 'row'),
    () => cipher.open(sealed, 'another row'),
    ...[...altered, sealed.replace('v2', 'v1')].map((text) => () => cipher.open(text, 'row')),
  ];
  for (const attempt of attempts) expect(attempt).toThrow(expect.objectContaining({ code: 'wrong_secret_key' }));
});

test('keys and digests are stable, and differ by key, purpose and text', () => {
  const outputs = (from) => [
    ...['a', 'b'].map((purpose) => Buffer.from(from.deriveKey(purpose)).toString('hex')),
    from.digest('a', '\ud800'),
    from.digest('a', '\ud801'),
    from.digest('b', '\ud800'),
  ];
  expect(outputs(cipher)).toEqual(outputs(new Cipher('k'.repeat(32))));
  expect(new Set([...outputs(cipher), ...outputs(other)]).size).toBe(10);
  for (const output of outputs(cipher)) expect(output).toMatch(/^[0-9a-f]{64}$/);
});

test('a value moves to a new key without its context, and still opens only there', () => {
  const both = new Cipher('j'.repeat(32), ['k'.repeat(32)]);
  const sealed = cipher.seal('secret', 'row');
  expect(both.open(sealed, 'row')).toBe('secret');
  const moved = both.reseal(sealed);
  expect(other.open(moved, 'row')).toBe('secret');
  expect(() => other.open(moved, 'another row')).toThrow('cannot be decrypted');
  expect(() => cipher.open(moved, 'row')).toThrow('cannot be decrypted');
});

test('a process seals with the active key, and with none if it lacks that', () => {
  const both = new Cipher('j'.repeat(32), ['k'.repeat(32)]);
  both.activate(cipher.fingerprints[0]);
  expect(cipher.open(both.seal('secret', 'row'), 'row')).toBe('secret');
  both.activate('unknown');
  expect(() => both.seal('secret', 'row')).toThrow('lacks the new one');
});
