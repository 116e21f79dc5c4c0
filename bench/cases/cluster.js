import { count, from, inGroup } from './define.js';

const LOOPBACK_NOTE = 'Both are processes on this machine, with a NATS server on loopback between them.';

export const CLUSTER = inGroup('Between members of a cluster', [
  {
    name: 'remote-ask',
    title: 'Back-to-back ask of another member',
    about: () =>
      "One member's main thread sends an actor on a worker of another a number, and waits for its echo. The peer is a " +
      `bare NATS request, which the other process answers on its main thread, as \`on-main\` does. ${LOOPBACK_NOTE}`,
    // At some thousands of calls a second, V8 needs this long to compile them.
    size: { calls: 100, warmUpMs: 4000, measureMs: 1000 },
    quick: { warmUpMs: 60, measureMs: 120 },
    metric: 'time',
    contenders: {
      corecast: from('corecast/cluster.js', 'ask'),
      'on-main': from('corecast/cluster.js', 'ask', { dispatcher: 'main' }),
      nats: from('peers/nats.js', 'ask'),
    },
    goals: [{ versus: ['nats'], atMost: 1.5 }],
    roundSeconds: 20,
  },
  {
    name: 'remote-tell',
    title: 'Tell another member a number',
    about: (job) =>
      `One member sends an actor on a worker of another ${count(job.messages)} messages, and waits for their checksum. ` +
      `The peer publishes each on NATS, as four bytes. ${LOOPBACK_NOTE}`,
    size: { payload: 'number', messages: 50_000 },
    quick: { messages: 10_000 },
    metric: 'rate',
    contenders: { corecast: from('corecast/cluster.js', 'tell'), nats: from('peers/nats.js', 'tell') },
    goals: [{ versus: ['nats'], atLeast: 2 }],
    roundSeconds: 6,
  },
  {
    name: 'member-loss',
    title: 'Recovery from a lost member',
    about: (job) =>
      `${count(job.entities)} entities are spread over two members. The time is from a \`kill -9\` of one until all have ` +
      `answered on the other, with a lease of ${job.longLeaseMs / 1000} s and of ${job.shortLeaseMs / 1000} s. Most of it ` +
      'is the wait for that lease to run out.',
    size: { entities: 1000, longLeaseMs: 10_000, shortLeaseMs: 2000 },
    quick: { longLeaseMs: 1500, shortLeaseMs: 1000 },
    metric: 'time',
    contenders: {
      'long-lease': from('corecast/cluster.js', 'recover', (job) => ({ leaseMs: job.longLeaseMs })),
      'short-lease': from('corecast/cluster.js', 'recover', (job) => ({ leaseMs: job.shortLeaseMs })),
    },
    roundSeconds: 20,
    limitSeconds: 45,
  },
]);
