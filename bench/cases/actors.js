import { count, from, inGroup } from './define.js';

function runtimes(workload, { erlFlags, nact = true } = {}) {
  return {
    corecast: from('corecast/savina.js', 'savina', { workload }),
    ...(nact && { nact: from('peers/nact.js', 'savina', { workload }) }),
    Erlang: from('peers/erlang.js', 'savina', { workload, erlFlags }),
  };
}

/** Where only one message is ever in flight, Erlang is faster with one scheduler. */
const SEQUENTIAL = { erlFlags: ['+S', '1'] };

export const ACTORS = inGroup('Actor workloads', [
  {
    name: 'ping-pong',
    title: 'Ping-pong on one thread',
    about: (job) => `Two actors exchange ${count(job.pings)} pings and pongs. The rate counts both.`,
    size: { pings: 20_000 },
    quick: { pings: 10_000 },
    metric: 'rate',
    contenders: runtimes('pingPong', SEQUENTIAL),
    goals: [
      { versus: ['nact'], atLeast: 25 },
      { versus: ['Erlang'], atLeast: 2 },
    ],
  },
  {
    name: 'counting',
    title: 'Counting across two threads',
    about: (job) => `One actor sends another ${count(job.messages)} increments, and asks for the total.`,
    size: { messages: 1_000_000 },
    quick: { messages: 100_000 },
    metric: 'rate',
    contenders: runtimes('counting', { nact: false }),
    goals: [{ versus: ['Erlang'], atLeast: 1.5 }],
  },
  {
    name: 'thread-ring',
    title: 'Thread ring',
    about: (job) => `One token makes ${count(job.hops)} hops round a ring of ${job.actors} actors.`,
    size: { actors: 100, hops: 50_037 },
    quick: { hops: 5037 },
    metric: 'rate',
    contenders: runtimes('threadRing', SEQUENTIAL),
  },
  {
    name: 'fork-join',
    title: 'Fork-join throughput',
    about: (job) => `${job.actors} actors are each sent ${count(job.messagesEach)} messages with a tiny calculation.`,
    size: { actors: 60, messagesEach: 2000 },
    quick: { messagesEach: 400 },
    metric: 'rate',
    contenders: runtimes('forkJoin'),
  },
  {
    name: 'big',
    title: 'Big',
    about: (job) =>
      `Each of ${job.actors} actors pings one at random and waits for the pong, ${count(job.pingsEach)} times. ` +
      'The rate counts pings and pongs.',
    size: { actors: 120, pingsEach: 600 },
    quick: { actors: 60, pingsEach: 200 },
    metric: 'rate',
    contenders: runtimes('big'),
  },
  {
    name: 'banking',
    title: 'Banking',
    about: (job) =>
      `A teller orders ${count(job.transfers)} transfers among ${count(job.accounts)} accounts. ` +
      'The payer handles nothing else until the payee has confirmed. The rate counts transfers.',
    size: { accounts: 1000, transfers: 20_000 },
    quick: { accounts: 200, transfers: 3000 },
    metric: 'rate',
    contenders: runtimes('banking'),
  },
  {
    name: 'n-queens',
    title: 'N-queens',
    about: (job) =>
      `A master and ${job.workers} workers count the solutions for ${job.size} queens. ` +
      `Boards with up to ${job.splitRows} queens travel as messages.`,
    size: { workers: 20, size: 10, splitRows: 4 },
    quick: { size: 9, splitRows: 3 },
    metric: 'time',
    contenders: runtimes('nQueens'),
  },
  {
    name: 'trapezoid',
    title: 'Trapezoid',
    about: (job) => `${job.workers} workers each add up ${count(job.piecesEach)} trapezoids under a curve.`,
    size: { workers: 100, piecesEach: 10_000 },
    quick: { piecesEach: 2000 },
    metric: 'time',
    contenders: runtimes('trapezoid'),
  },
  {
    name: 'skynet',
    title: 'Skynet',
    about: (job) =>
      `Each actor spawns ten, down to ${count(job.leaves)} leaves. Sums flow back up, and each actor stops. ` +
      'It runs once in a process, with no warm-up.',
    size: { leaves: 1_000_000, warmUpMs: 0, measureMs: 0 },
    quick: { leaves: 10_000 },
    metric: 'time',
    contenders: runtimes('skynet', { nact: false }),
    goals: [{ versus: ['Erlang'], atLeast: 1.5 }],
    roundSeconds: 12,
  },
]);
