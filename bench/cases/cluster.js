import { count, from, inGroup } from './define.js';

const LOOPBACK_NOTE = 'Both are processes on this machine, with a NATS server on loopback between them.';

export const CLUSTER = inGroup('Between members of a cluster', [
  {
    name: 'remote-ask',
    title: 'Back-to-back ask of another member',
    about: () =>
      "One member's main thread sends an actor on a worker of another a number, and waits for its echo. The peer is a " +
      `bare NATS request, which the other process answers on its main thread. ${LOOPBACK_NOTE}`,
    // At some thousands of calls a second, V8 needs this long to compile them.
    size: { payload: 'number', calls: 100, warmUpMs: 2500 },
    quick: { warmUpMs: 60 },
    metric: 'time',
    contenders: {
      corecast: from('corecast/cluster.js', 'ask'),
      NATS: from('peers/nats.js', 'ask'),
    },
    goals: [{ versus: ['NATS'], atMost: 1.5 }],
    long: true,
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
    contenders: { corecast: from('corecast/cluster.js', 'tell'), NATS: from('peers/nats.js', 'tell') },
    goals: [{ versus: ['NATS'], atLeast: 2 }],
  },
  {
    name: 'member-loss',
    title: 'Recovery from a lost member',
    about: (job) =>
      `${count(job.entities)} entities are spread over two members. The time is from a \`kill -9\` of one until all have ` +
      `answered on the other. Most of it is the wait for its lease of ${job.leaseMs / 1000} s to run out.`,
    size: { entities: 1000, leaseMs: 2000 },
    quick: { leaseMs: 1000 },
    metric: 'time',
    contenders: { corecast: from('corecast/cluster.js', 'recover') },
    costs: [{ words: 'Until 1,000 entities answer again after a member is killed, with a lease of 2 s' }],
  },
]);
