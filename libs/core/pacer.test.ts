import { expect, test } from '@jest/globals';
import { Pacer } from './pacer.ts';

test('other work gets a turn between long pieces that came at once, also ones that throw', async () => {
  const pacer = new Pacer();
  const order: string[] = [];
  const piece = () => {
    order.push('piece');
    setTimeout(() => order.push('other'));
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 15);
    throw new Error('failed');
  };
  await Promise.allSettled([piece, piece, piece].map((work) => pacer.pace(work)));
  expect(order).toEqual(['piece', 'other', 'piece', 'other', 'piece']);
});
