import { CORES } from '../harness/machine.js';
import { callers, count, from, inGroup, POOLS } from './define.js';

export const FOOTPRINT = inGroup('Footprint', [
  {
    name: 'start',
    title: 'Start, first answer, terminate',
    about: () => 'From before the import of the library to the first answer of one worker, and until that has ended.',
    size: { callee: 'actor', threads: 1, depth: 1 },
    metric: 'time',
    also: ['import'],
    contenders: callers('startUp', POOLS),
    goals: [{ versus: ['piscina'], atMost: 2 }],
    headline: true,
  },
  {
    name: 'idle',
    title: 'Idle pool',
    about: (job) =>
      `A pool of ${job.threads} threads that has been at work gets no calls for ${count(job.measureMs)} ms. 100% is one core.`,
    size: { threads: CORES, depth: 1, warmUpCalls: 2000, measureMs: 1000 },
    quick: { warmUpCalls: 200, measureMs: 300 },
    metric: 'load',
    contenders: callers('idle', ['piscina']),
    goals: [{ atMost: 0.01 }],
  },
  {
    name: 'idle-actors',
    title: 'An idle actor',
    about: (job) =>
      `${count(job.actors)} actors are spawned and left alone. Memory is what all threads hold after a collection. ` +
      "Erlang's processes hibernate.",
    size: { actors: 1_000_000 },
    quick: { actors: 50_000 },
    metric: 'bytes',
    also: ['time'],
    contenders: {
      corecast: from('corecast/scale.js', 'idleActors'),
      Erlang: from('peers/erlang.js', 'idleActors'),
    },
    goals: [{ atMost: 400 }],
    headline: true,
    long: true,
  },
]);
