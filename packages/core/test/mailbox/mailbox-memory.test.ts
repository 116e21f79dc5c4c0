import { expect, test } from 'vitest';
import { MailboxMemory } from '../../src/mailbox/mailbox-memory.js';

const MiB = 2 ** 20;

test('a backlog has its room again once a peak of the heap has passed', () => {
  let [now, heapBytes] = [0, 950 * MiB];
  const capacity = { oldGenerationBytes: 1024 * MiB, externalBytes: 0, spareProcessBytes: Infinity };
  const memory = new MailboxMemory(undefined, () => ({ heapBytes, capacity }), { now: () => now });
  memory.add(20 * MiB);
  expect(memory.hasRoom(20 * MiB, 200)).toBe(false);
  [now, heapBytes] = [1000, 50 * MiB];
  expect(memory.hasRoom(20 * MiB, 200)).toBe(true);
});

test("a backlog does not shut its thread's other actors out when the heap fills afterwards", () => {
  let heapBytes = 300 * MiB;
  const capacity = { oldGenerationBytes: 1024 * MiB, externalBytes: 0, spareProcessBytes: Infinity };
  const memory = new MailboxMemory(undefined, () => ({ heapBytes, capacity }), { now: () => 0 });
  memory.add(200 * MiB);
  heapBytes = 1000 * MiB;
  memory.add(10 * MiB);
  expect([memory.hasRoom(210 * MiB, 200), memory.hasRoom(0, 200)]).toEqual([false, true]);
  memory.add(30 * MiB);
  expect(memory.hasRoom(0, 200)).toBe(false);
});
