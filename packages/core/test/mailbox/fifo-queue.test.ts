import { ok, strictEqual } from 'node:assert';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FifoQueue } from '../../src/mailbox/fifo-queue.js';
import { Address } from '../../src/protocol/address.js';
import { Envelope } from '../../src/protocol/envelope.js';
import { MessageHeaders } from '../../src/protocol/headers.js';
import { methodNamed } from '../../src/protocol/method.js';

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

const ACCOUNTS = [{ refund() {} }, { refund() {} }];

function envelopeOf(number: number, kind: number): Envelope {
  const args = Array.from({ length: 1 + (kind % 11) }, (_, index) => (index === 0 ? number : { index }));
  const envelope = new Envelope(new Address(1, 0, kind === 1 ? 8 : 7, '/user/$'), methodNamed(`m${kind % 3}`), args);
  envelope.argsBytes = kind;
  envelope.account = ACCOUNTS[Number(kind === 2)];
  if (kind === 3) envelope.askId = 1 + number;
  if (kind === 4) envelope.headers = new MessageHeaders();
  if (kind === 5) envelope.status = 'dead';
  return envelope;
}

function contentOf(envelope: Envelope | undefined) {
  if (envelope === undefined) return undefined;
  const { to, method, args, bytes, askId, headers, status, account } = envelope;
  return JSON.stringify([to, method, args, bytes, askId, headers, status, ACCOUNTS.indexOf(account)]);
}

test('a long queue packs its tells, and holds what an array would', () => {
  const step = fc.oneof(
    { weight: 4, arbitrary: fc.record({ push: fc.nat(400), kinds: fc.array(fc.nat(40), { minLength: 1 }) }) },
    { weight: 2, arbitrary: fc.record({ shift: fc.nat(300) }) },
    fc.record({ find: fc.nat() }),
    fc.constant({}),
  );
  let repacked = 0;
  const property = fc.property(fc.array(step, { size: 'medium', maxLength: 12 }), (steps) => {
    const queue = new FifoQueue();
    let model: Envelope[] = [];
    let sent = 0;
    const shift = (): void => {
      const [found, expected] = [queue.shift(), model.shift()];
      strictEqual(contentOf(found), contentOf(expected));
      if (found === expected) return;
      // An ask and a message with headers are looked up by their envelopes.
      ok(expected.askId === 0 && expected.headers === undefined);
      repacked++;
    };
    for (const each of steps) {
      if ('push' in each) {
        for (let index = 0; index < each.push; index++) {
          model.push(envelopeOf(sent++, each.kinds[index % each.kinds.length]));
          queue.push(model.at(-1));
        }
      } else if ('shift' in each) {
        for (let left = each.shift; left > 0; left--) shift();
      } else if ('find' in each) {
        const matches = ({ args }: Envelope) => args[0] === each.find % (sent + 1);
        strictEqual(!queue.every((envelope) => !matches(envelope)), model.some(matches));
        strictEqual(contentOf(queue.extract(matches)), contentOf(model.find(matches)));
        model = model.filter((envelope) => !matches(envelope));
      } else {
        queue.sweep();
        model = model.filter(({ status }) => status !== 'dead');
      }
      expect([queue.length, queue.bytes]).toEqual([model.length, model.reduce((sum, { bytes }) => sum + bytes, 0)]);
    }
    for (let left = model.length; left >= 0; left--) shift();
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
  expect(repacked).toBeGreaterThan(1000);
});
