import { count, from, inGroup } from './define.js';

/** The same contender at three sizes, named for those of a full run. */
function atThreeSizes(name, key) {
  const shrunk = (by) => from('corecast/scale.js', name, (job) => ({ [key]: job.most / by }));
  return { '10M': shrunk(1), '1M': shrunk(10), '100k': shrunk(100) };
}

const MAX_COUNT = 10_000_000;

function sizesOf({ most }) {
  const sizes = `${count(most)}, ${count(most / 10)} or ${count(most / 100)}`;
  return most === MAX_COUNT ? sizes : `The rows are named for a full run. Here ${sizes}`;
}

const LARGE_CASE = {
  size: { most: MAX_COUNT },
  quick: { most: 100_000 },
  metric: 'time',
  long: true,
  limitSeconds: 60,
  // Ten million of anything may pass Node's default limit for a heap.
  nodeFlags: ['--max-old-space-size=12288'],
};

export const SCALE = inGroup('Scale and flow control', [
  {
    ...LARGE_CASE,
    name: 'scale-actors',
    title: 'Cost by number of actors',
    about: (job) =>
      `${sizesOf(job)} actors are spawned. The time is that of an ask to one of about a thousand picked at random, ` +
      'with 256 in flight.',
    also: ['bytes', 'spawn'],
    contenders: atThreeSizes('manyActors', 'actors'),
  },
  {
    ...LARGE_CASE,
    name: 'scale-queue',
    title: 'Cost by length of queue',
    about: (job) => `${sizesOf(job)} messages queue in one mailbox, and then are handled. The time covers both.`,
    also: ['bytes'],
    contenders: atThreeSizes('longQueue', 'messages'),
  },
  {
    name: 'fast-producer',
    title: 'Fast producer',
    about: (job) =>
      `${count(job.messages)} messages go to a consumer that works ${job.consumeMs * 1000} µs on each, ten times as ` +
      'long as the producer. All must arrive, in order. Growth is how far resident memory rises after the first ' +
      'tenth of the run.',
    size: { messages: 10_000_000, consumeMs: 0.001 },
    quick: { messages: 200_000 },
    metric: 'growth',
    also: ['peak', 'rate'],
    contenders: {
      push: from('corecast/flow.js', 'fastProducer', { verb: 'push' }),
      stream: from('corecast/flow.js', 'fastProducer', { verb: 'stream' }),
    },
    // Memory should stay flat. The limit is under half of what one pointer for each message would take.
    goals: ['push', 'stream'].map((of) => ({ of, atMost: 32e6 })),
    long: true,
    limitSeconds: 120,
  },
]);
