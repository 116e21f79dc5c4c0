import { CORES } from '../harness/machine.js';
import { callers, count, from, inGroup, POOLS } from './define.js';

function lightLoad(name, title, perSecond, atMost) {
  return {
    name,
    title,
    about: (job) =>
      `A pool of ${job.threads} threads that has been at work gets ${perSecond || 'no'} calls a second ` +
      `for ${count(job.measureMs)} ms. 100% is one core.`,
    size: { perSecond, threads: CORES, depth: 1, warmUpCalls: 2000, measureMs: 1000 },
    quick: { warmUpCalls: 200, measureMs: 300 },
    metric: 'load',
    contenders: callers('lightLoad', ['piscina']),
    goals: [{ atMost }],
    roundSeconds: 4,
  };
}

export const FOOTPRINT = inGroup('Footprint', [
  {
    name: 'start',
    title: 'Start, first answer, terminate',
    about: () => 'From nothing to the first answer of one worker, and back. The import of the library is timed apart.',
    metric: 'time',
    also: ['import'],
    contenders: callers('startUp', [...POOLS, 'comlink']),
    goals: [{ versus: ['piscina'], atMost: 1.3 }],
    roundSeconds: 2,
  },
  lightLoad('idle', 'Idle', 0, 0.01),
  lightLoad('trickle', '100 messages a second', 100, 0.05),
  {
    name: 'idle-actors',
    title: 'Idle actors',
    about: (job) =>
      `${count(job.actors)} actors are spawned and left alone. Memory is what all threads hold after a collection. ` +
      "Erlang's processes hibernate.",
    size: { actors: 1_000_000 },
    quick: { actors: 50_000 },
    metric: 'bytes',
    also: ['time'],
    contenders: {
      corecast: from('corecast/scale.js', 'idleActors'),
      nact: from('peers/nact.js', 'idleActors'),
      Erlang: from('peers/erlang.js', 'idleActors'),
    },
    goals: [{ atMost: 400 }],
    long: true,
  },
]);
