import { count, from, inGroup, timesFaster } from './define.js';

const onCorecast = (workload, onThreads) => from('corecast/savina.js', 'savina', { workload, onThreads });

/** Erlang compiles its code as it loads it, so it needs little warm-up. */
const onErlang = (workload, erlFlags) =>
  from('peers/erlang.js', 'savina', (job) => ({ workload, erlFlags, warmUpMs: Math.min(job.warmUpMs, 200) }));

const ONE_SCHEDULER = ['+S', '1'];

function runtimes(workload, { erlFlags, onThreads, nact } = {}) {
  return {
    corecast: onCorecast(workload, onThreads),
    Erlang: onErlang(workload, erlFlags),
    ...(nact && { nact: from('peers/nact.js', 'savina', { workload }) }),
  };
}

/** Where only one message is ever in flight, Erlang is faster with one scheduler. */
const SEQUENTIAL = { erlFlags: ONE_SCHEDULER };

/** Where actors do little but pass messages, it depends on the machine whether one scheduler beats one for each core. */
function againstBothErlangs(workload, options) {
  return {
    contenders: { ...runtimes(workload, options), 'Erlang-1': onErlang(workload, ONE_SCHEDULER) },
    goals: [{ versus: ['Erlang', 'Erlang-1'], atLeast: 1 }],
  };
}

export const ACTORS = inGroup(
  'Actor workloads',
  [
    {
      name: 'ping-pong',
      title: 'Ping-pong on one thread',
      about: (job) =>
        `Two actors exchange ${count(job.pings)} pings and pongs. The rate counts both. corecast puts them on one thread ` +
        'with `near`, which `default-placement` leaves out. Erlang has one scheduler.',
      size: { pings: 20_000 },
      quick: { pings: 10_000 },
      metric: 'rate',
      contenders: {
        ...runtimes('pingPong', { ...SEQUENTIAL, onThreads: [0, 0], nact: true }),
        'default-placement': onCorecast('pingPong'),
      },
      goals: [timesFaster('Erlang', 4), { of: 'default-placement', ...timesFaster('Erlang', 4) }],
    },
    {
      name: 'counting',
      title: 'Counting across two threads',
      about: (job) =>
        `One actor sends another ${count(job.messages)} increments, and asks for the total. corecast holds the two on ` +
        'different threads by spawning each `near` an actor that is known to be there. Erlang places its own.',
      size: { messages: 1_000_000 },
      quick: { messages: 100_000 },
      metric: 'rate',
      contenders: runtimes('counting', { onThreads: [0, 1] }),
      goals: [timesFaster('Erlang', 1.5)],
    },
    {
      name: 'thread-ring',
      title: 'Thread ring',
      about: (job) => `One token makes ${count(job.hops)} hops round a ring of ${job.actors} actors.`,
      size: { actors: 100, hops: 50_037 },
      quick: { hops: 5037 },
      metric: 'rate',
      contenders: runtimes('threadRing', SEQUENTIAL),
      goals: [timesFaster('Erlang', 1.5)],
    },
    {
      name: 'fork-join',
      title: 'Fork-join throughput',
      about: (job) => `${job.actors} actors are each sent ${count(job.messagesEach)} messages with a tiny calculation.`,
      size: { actors: 60, messagesEach: 2000 },
      quick: { messagesEach: 400 },
      metric: 'rate',
      ...againstBothErlangs('forkJoin'),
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
      ...againstBothErlangs('big', { nact: true }),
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
      ...againstBothErlangs('banking'),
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
      goals: [timesFaster('Erlang', 1)],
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
      contenders: runtimes('skynet'),
      goals: [timesFaster('Erlang', 1.5)],
    },
  ],
  { headline: true },
);
