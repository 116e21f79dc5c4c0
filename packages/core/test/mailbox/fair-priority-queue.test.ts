import { expect, test } from 'vitest';
import { FairPriorityQueue } from '../../src/mailbox/fair-priority-queue.js';
import { admitToInbox } from '../../src/mailbox/mailbox.js';
import { Address } from '../../src/protocol/address.js';
import { Envelope } from '../../src/protocol/envelope.js';
import { MessageHeaders } from '../../src/protocol/headers.js';
import { FLUSH, methodNamed } from '../../src/protocol/method.js';

function envelopeOf(name: unknown, priority?: number, method = methodNamed('work')): Envelope {
  const headers = priority === undefined ? undefined : new MessageHeaders().copyWith({ priority });
  return new Envelope(new Address(1, 0, 7, '/user/$'), method, [name], headers);
}

function queueOf(...envelopes: Envelope[]): FairPriorityQueue {
  const queue = new FairPriorityQueue();
  for (const envelope of envelopes) queue.push(envelope);
  return queue;
}

const drain = (queue: FairPriorityQueue) => Array.from({ length: queue.length }, () => queue.shift()!.args[0]);
const urgent = (count: number) => Array.from({ length: count }, (_, index) => envelopeOf(index, -1));

test('the oldest message goes after seven have overtaken it', () => {
  const queue = queueOf(envelopeOf('low', 5), envelopeOf('plain'), ...urgent(15));
  expect(drain(queue).join(' ')).toBe('0 1 2 3 4 5 6 low 7 8 9 10 11 12 13 plain 14');
});

test('a system message follows all that came before it, and precedes its equals that came after', () => {
  const queue = queueOf(
    envelopeOf('low', 5),
    ...urgent(2),
    envelopeOf('flush', undefined, FLUSH),
    envelopeOf('late', 5),
  );
  expect(drain(queue)).toEqual([0, 1, 'low', 'flush', 'late']);
});

test('messages can be extracted and swept from anywhere', () => {
  const [plain, rest] = [envelopeOf('plain'), urgent(4)];
  const queue = queueOf(plain, ...rest);
  expect(queue.extract((each) => each === rest[0])).toBe(rest[0]);
  rest[2].status = 'dead';
  expect(queue.every(({ status }) => status !== 'dead')).toBe(false);
  queue.sweep();
  expect([queue.first, queue.bytes]).toEqual([rest[1], plain.bytes + rest[1].bytes + rest[3].bytes]);
  expect([drain(queue), queue.bytes]).toEqual([[1, 3, 'plain'], 0]);
});

test('with fair priorities, only a message that has a priority needs a mailbox', () => {
  const settings = { capacity: Infinity, prioritized: false, fairPriorities: true };
  const memory = { bytes: 0, smallBytes: Infinity, add() {} };
  const admitted = [undefined, 0, -1, 1].map((priority) => admitToInbox(envelopeOf('', priority), settings, memory));
  expect(admitted).toEqual([true, true, false, false]);
});
