import { CORES } from '../harness/machine.js';
import { count, from, inGroup } from './define.js';

const FILE = 'corecast/threads.js';

/** The row with a thread for each core is the baseline, so it comes last. */
function threadCounts(others) {
  return {
    '32-threads': from(FILE, 'busyThreads', { threads: 32 }),
    ...others,
    'one-per-core': from(FILE, 'busyThreads', { threads: CORES }),
  };
}

export const THREADS = inGroup('More threads than cores', [
  {
    name: 'bulkhead',
    title: 'Bulkhead',
    about: (job) =>
      `${job.blockers} actors block for ${job.blockMs} ms over and over, on the blocking-IO dispatcher or on the ` +
      `default one. An actor on the default dispatcher is asked every ${job.everyMs} ms. The blocking ends after ` +
      `${count(job.measureMs)} ms, which caps the wait without the bulkhead.`,
    size: { blockers: 32, blockMs: 10, everyMs: 2, measureMs: 1000 },
    quick: { measureMs: 300 },
    metric: 'p99',
    also: ['p50'],
    contenders: {
      with: from(FILE, 'bulkhead', { dispatcher: 'default-blocking-io-dispatcher' }),
      without: from(FILE, 'bulkhead'),
    },
    goals: [{ atMost: 5 }],
  },
  {
    name: 'busy-messages',
    title: 'Busy threads that pass messages',
    about: (job) =>
      `${count(job.tokens)} tokens each make ${job.hops} hops round a ring with one actor on each thread. Each thread ` +
      `compiles the code for itself, so the warm-up is ${count(job.warmUpMs)} ms for each thread that shares a core.`,
    size: { tokens: 2048, hops: 64, taskMs: 0, warmUpMs: 500, warmsUpEachThread: true },
    quick: { hops: 16, warmUpMs: 20 },
    metric: 'rate',
    contenders: threadCounts(),
    limitSeconds: 60,
  },
  {
    name: 'busy-work',
    title: 'Busy threads that compute',
    about: (job) =>
      `${job.tokens} tokens go round the same ring, with ${job.taskMs} ms of work at each hop. ` +
      'Threads keep running dry, so time spent on polling would show against the row with `poll-time = 0`.',
    size: { tokens: Math.max(32, 2 * CORES), hops: 64, taskMs: 0.2, warmUpMs: 400 },
    quick: { hops: 16, warmUpMs: 60 },
    metric: 'rate',
    contenders: threadCounts({ '32-never-poll': from(FILE, 'busyThreads', { threads: 32, pollTime: 0 }) }),
  },
  {
    name: 'silent-rings',
    title: 'Silent rings',
    about: () => 'Back-to-back asks between two threads, beside others that have sent both a message and gone quiet.',
    size: { calls: 250 },
    metric: 'time',
    contenders: {
      '32-silent': from(FILE, 'silentRings', { silent: 32 }),
      'none-silent': from(FILE, 'silentRings', { silent: 0 }),
    },
  },
]);
