/** Makes data like that of a real service. Each function draws from `random` (random.js), so a seed fixes its result. */
import { times } from '../harness/measure.js';

const SYLLABLES = 'an ber cal dor el fen gar hol is jun ka lo mar nor o pel qui ros sta tur u ven wil xa yor zen'.split(
  ' ',
);
const LATIN_1_WORDS = ['café', 'über', 'señor', 'garçon', 'smörgås'];
const OTHER_WORDS = ['привет', '東京', 'γειά', '데이터', 'Łódź', '🙂'];
const STATUSES = ['active', 'pending', 'suspended', 'closed'];
const COUNTRIES = ['US', 'DE', 'GB', 'FR', 'JP', 'BR', 'IN'];

const pick = (random, choices) => choices[random(choices.length)];
const word = (random) => times(1 + random(4), () => pick(random, SYLLABLES)).join('');
const words = (random, count) => times(count, () => word(random)).join(' ');
const hex = (random) =>
  random(2 ** 30)
    .toString(16)
    .padStart(8, '0');
const price = (random) => random(100_000) / 100;
const timestamp = (random) => new Date(1.7e12 + random(1e8) * 1000).toISOString();

/** Gives objects and strings the layout that they have when they come from a request or a database. */
const parsed = (value) => JSON.parse(JSON.stringify(value));

export function record(random) {
  return parsed({ id: random(1e6), account: word(random), amount: price(random), settled: random(2) === 0 });
}

function customer(random) {
  return {
    id: random(1e6),
    name: random(20) === 0 ? `${word(random)} ${pick(random, [...LATIN_1_WORDS, ...OTHER_WORDS])}` : words(random, 2),
    email: `${word(random)}@${word(random)}.com`,
    status: pick(random, STATUSES),
    balance: price(random),
    verified: random(4) > 0,
    createdAt: timestamp(random),
    note: random(4) === 0 ? words(random, 3 + random(10)) : null,
    address: random(10) === 0 ? null : { city: word(random), country: pick(random, COUNTRIES) },
    tags: times(random(4), () => word(random)),
  };
}

export const rows = (random, count) => parsed(times(count, () => customer(random)));

/** About 1 KB as JSON. */
export function order(random) {
  const line = () => ({ sku: hex(random), title: words(random, 3), quantity: 1 + random(9), price: price(random) });
  return parsed({ id: random(1e6), customer: customer(random), lines: times(6 + random(5), line) });
}

export function entries(random, count) {
  const value = () => [random(1000), price(random), word(random), null][random(4)];
  return parsed(times(count, (index) => [`${word(random)}:${index}`, value()]));
}

export const strings = (random, count) => parsed(times(count, () => words(random, 1 + random(5))));

export const numbers = (random, count) => times(count, () => (random(2) === 0 ? random(1e6) : price(random)));

function text(random, length, rareWords) {
  const vocabulary = [...times(500, () => word(random)), ...rareWords];
  const lines = times(1000, () => times(4 + random(12), () => pick(random, vocabulary)).join(' '));
  const chosen = [];
  for (let size = 0; size < length; size += chosen.at(-1).length + 1) chosen.push(pick(random, lines));
  return chosen.join('\n');
}

export const latin1Text = (random, length) => text(random, length, LATIN_1_WORDS);
export const unicodeText = (random, length) => text(random, length, OTHER_WORDS);

/** The Buffer has memory of its own: structured cloning would copy the whole pool behind a small `Buffer.from`. */
export function bytes(random, length) {
  const buffer = Buffer.alloc(length);
  for (let index = 0; index < length; index++) buffer[index] = random(256);
  return buffer;
}

/** Like a syntax tree: nodes of several shapes, `depth` levels deep. */
export function tree(random, depth) {
  const node = (left) => {
    const start = random(1e5);
    if (left === 0) {
      return random(2) === 0
        ? { type: 'Name', start, name: word(random) }
        : { type: 'Literal', start, value: price(random) };
    }
    return [
      () => ({ type: 'Binary', start, operator: pick(random, '+-*/'), left: node(left - 1), right: node(left - 1) }),
      () => ({ type: 'Call', start, callee: node(0), args: times(1 + random(3), () => node(left - 1)) }),
      () => ({ type: 'If', start, test: node(left - 1), body: node(left - 1), otherwise: null }),
    ][random(3)]();
  };
  return parsed(node(depth));
}
