import { expect, test } from 'vitest';
import { setUp } from '../fixtures/codec.js';

const NUMBERS = [0, -0, -1, 0.5, 2 ** 31 - 1, 2 ** 31, -(2 ** 31), -(2 ** 31) - 1, Number.NaN, -Infinity];
const SCALARS = [...NUMBERS, undefined, null, true, false, '', 'é', '\ud800', '東'.repeat(48)];

test.each([0, 1, 2, 4, 5])('%i scalars arrive equal, alone and ahead of another value', (count) => {
  const { across } = setUp();
  for (const first of SCALARS.keys()) {
    const values = Array.from({ length: count }, (_, index) => SCALARS[(first + index) % SCALARS.length]);
    for (const rest of [[], [{}], ['x'.repeat(49)]])
      expect(across([...values, ...rest])).toStrictEqual([...values, ...rest]);
  }
});
