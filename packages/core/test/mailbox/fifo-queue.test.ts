import { expect, test } from 'vitest';
import { FifoQueue } from '../../src/mailbox/fifo-queue.js';

test('a queue knows its length and its bytes', () => {
  const queue = new FifoQueue();
  const lengths = [queue.length];
  for (const step of '+++-++----++') {
    if (step === '+') queue.push({ bytes: 10 });
    else queue.shift();
    lengths.push(queue.length);
    expect(queue.bytes).toBe(10 * queue.length);
  }
  expect(lengths).toEqual([0, 1, 2, 3, 2, 3, 4, 3, 2, 1, 0, 1, 2]);
});

test.each([1, 2, 3])('a queue keeps its order when message %i of 3 is extracted', (extracted) => {
  const queue = new FifoQueue();
  for (const number of [1, 2, 3]) queue.push({ number, bytes: 1 });
  expect(queue.extract(({ number }) => number === extracted).number).toBe(extracted);
  queue.push({ number: 4, bytes: 1 });
  const rest = Array.from({ length: queue.length }, () => queue.shift().number);
  expect(rest).toEqual([1, 2, 3, 4].filter((number) => number !== extracted));
});
