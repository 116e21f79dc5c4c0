import { expect, test } from 'vitest';
import type { Envelope } from '../src/actor/envelope.js';
import { append, lengthOf, unlink } from '../src/mailbox/line.js';

test.each([0, 12_345, 2 ** 30 - 3])('a circle whose first envelope has the place %i knows its length', (place) => {
  let last: Envelope | undefined;
  const lengths = [lengthOf(last)];
  for (const step of '+++-++----++') {
    last = step === '+' ? append(last, { place }) : unlink(last, last);
    lengths.push(lengthOf(last));
  }
  expect(lengths).toEqual([0, 1, 2, 3, 2, 3, 4, 3, 2, 1, 0, 1, 2]);
});
