import { count, from, inGroup } from './define.js';

/** The same contender at the job's size, and at a tenth of it. */
function atTwoSizes(name, key) {
  const shrunk = (by) => from('corecast/scale.js', name, (job) => ({ [key]: job.most / by }));
  return { all: shrunk(1), tenth: shrunk(10) };
}

const sizesOf = ({ most }) => `${count(most)} or ${count(most / 10)}`;

const LARGE_CASE = { size: { most: 1_000_000 }, quick: { most: 100_000 }, metric: 'time', long: true };

export const SCALE = inGroup('Scale and flow control', [
  {
    ...LARGE_CASE,
    name: 'scale-actors',
    title: 'Cost by number of actors',
    about: (job) =>
      `${sizesOf(job)} actors are spawned. The time is that of an ask to one of about a thousand picked at random, ` +
      'with 256 in flight.',
    also: ['bytes', 'spawn'],
    contenders: atTwoSizes('manyActors', 'actors'),
    costs: [{ words: 'A spawn, among very many', metric: 'spawn' }],
  },
  {
    ...LARGE_CASE,
    name: 'scale-queue',
    title: 'Cost by length of queue',
    about: (job) => `${sizesOf(job)} messages queue in one mailbox, and then are handled. The time covers both.`,
    also: ['bytes'],
    contenders: atTwoSizes('longQueue', 'messages'),
    costs: [{ words: 'A message that waits in a mailbox', metric: 'bytes' }],
  },
  {
    name: 'fast-producer',
    title: 'Fast producer',
    about: (job) =>
      `${count(job.messages)} messages go to a consumer that works ${job.consumeMs * 1000} µs on each, ten times as ` +
      'long as the producer. All must arrive, in order. Growth is how far resident memory rises after the first ' +
      'tenth of the run.',
    size: { messages: 1_000_000, consumeMs: 0.001 },
    quick: { messages: 200_000 },
    metric: 'growth',
    also: ['peak', 'rate'],
    contenders: {
      push: from('corecast/flow.js', 'fastProducer', { verb: 'push' }),
      stream: from('corecast/flow.js', 'fastProducer', { verb: 'stream' }),
    },
    // Memory should stay flat. Messages that piled up would take several times the limit.
    goals: ['push', 'stream'].map((of) => ({ of, atMost: 32e6 })),
    long: true,
  },
]);
