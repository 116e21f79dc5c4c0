/** The payloads of the one-way cases. The receiver adds up `read` of each message, which gives back its index. */
import { repeat, sumBelow, times } from '../harness/measure.js';

/** About 1 KB as JSON. */
const order = {
  id: 0,
  customer: { name: 'Ada Lovelace', email: 'ada@example.com', address: { city: 'London', postcode: 'SW1Y 4JH' } },
  lines: times(10, (line) => ({
    sku: `SKU-${1000 + line}`,
    title: `Spare part number ${line}`,
    quantity: line + 1,
    price: 9.99 + line,
    gift: line % 2 === 0,
  })),
  tags: ['priority', 'fragile', 'insured'],
};
const block = Buffer.alloc(64 * 1024, 'corecast');

export const PAYLOADS = {
  number: { make: (index) => index, read: (value) => value },
  record: { make: (id) => ({ type: 'deposit', id, amount: 12.5 }), read: (value) => value.id },
  nested: { make: (id) => ({ ...order, id }), read: (value) => value.id },
  buffer: {
    make(index) {
      block.writeUInt16LE(index, block.length - 2);
      return block;
    },
    read: (value) => value[block.length - 2] + value[block.length - 1] * 256,
  },
};

/** Each batch sends `messages` without a pause, and ends when the receiver has answered with their total. */
export function flood(job, send, collect) {
  const { payload, messages } = job;
  const { make } = PAYLOADS[payload];
  return repeat(job, { operations: messages, answer: sumBelow(messages) }, () => {
    for (let index = 0; index < messages; index++) send(make(index));
    return collect();
  });
}
