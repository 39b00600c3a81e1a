import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { Redactor } from './redactor.ts';

const SECRET = 'sk/é+"<9 xQ7~?>>>z';
const redactor = new Redactor([SECRET]);

test.each([
  ['plain', SECRET],
  ['as a header is read', Buffer.from(SECRET).toString('latin1')],
  ['JSON', String.raw`sk/é+\"<9 xQ7~?>>>z`],
  ["PHP's JSON", String.raw`sk\/\u00e9+\"<9 xQ7~?>>>z`],
  ["Go's JSON", String.raw`sk/é+\"\u003c9 xQ7~?\u003e\u003e\u003ez`],
  ['a URL', encodeURIComponent(SECRET)],
  ['a form', new URLSearchParams({ k: SECRET }).toString().slice(2)],
  ['base64', Buffer.from(SECRET).toString('base64')],
  ['base64url', Buffer.from(SECRET).toString('base64url')],
  ['base64 in a URL', encodeURIComponent(Buffer.from(SECRET).toString('base64'))],
])('strikes a secret written as %s', (_name, form) => {
  expect(redactor.text(`a ${form}, ${form}`)).toBe('a [redacted], [redacted]');
});

test('strikes a secret at any offset inside longer base64', () => {
  for (const before of ['', 'a', 'ab', 'abc']) {
    const encoded = Buffer.from(`${before}${SECRET} and more`).toString('base64');
    expect(redactor.text(encoded)).toMatch(/^.{0,4}\[redacted\].{12,14}=*$/);
  }
});

test('strikes keys and numbers too, and leaves short secrets and near misses alone', () => {
  const result = { '12345678': [12_345_678, 1, 'a true story', '1234567', true, null] };
  expect(new Redactor(['12345678', '1', 'true', '']).json(result)).toEqual({
    '[redacted]': ['[redacted]', 1, 'a true story', '1234567', true, null],
  });
});

test('a text comes out the same however it is cut into pieces', async () => {
  const word = fc.constantFrom(SECRET, SECRET.slice(0, 5), SECRET.slice(0, 12), 's', ' ');
  const property = fc.property(fc.array(word), fc.integer({ min: 1, max: 30 }), (words, size) => {
    const text = words.join('');
    let [said, held] = ['', ''];
    for (let at = 0; at < text.length; at += size) {
      const piece = redactor.piece(held + text.slice(at, at + size));
      [said, held] = [said + piece.clean, piece.held];
    }
    expect(said + redactor.text(held)).toBe(text.replaceAll(SECRET, '[redacted]'));
  });
  await fc.assert(property, { seed: 1 });
});

test('a text that was made to slow the search is struck whole', () => {
  expect(new Redactor([`${'a'.repeat(60_000)}b`]).text('a'.repeat(1_000_000))).toBe('[redacted]');
});
