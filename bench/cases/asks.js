import { CORES } from '../harness/machine.js';
import { PAYLOADS } from '../workloads/payloads.js';
import { caller, callers, count, inGroup, POOLS, timesFaster } from './define.js';

const ACTOR = { callee: 'actor', threads: 1 };
const POOL = { callee: 'pool', threads: CORES };

const calleeOf = ({ callee, threads }) => (callee === 'actor' ? 'one worker' : `a pool of ${threads} threads`);

function backToBack(name, title, size, contenders, atLeast, note = '') {
  return {
    name,
    title,
    about: (job) =>
      `The main thread sends ${calleeOf(job)} ${PAYLOADS[job.payload].words}, and waits for its echo before it sends ` +
      `the next.${note}`,
    size: { payload: 'number', calls: 250, depth: 1, ...size },
    metric: 'time',
    contenders,
    goals: [timesFaster('piscina', atLeast)],
  };
}

function inFlight(name, title, size, peers, atLeast) {
  return {
    name,
    title,
    about: (job) => `The main thread has ${calleeOf(job)} echo ${count(job.calls)} numbers, ${job.inFlight} at a time.`,
    size: { payload: 'number', calls: 5000, inFlight: 256, depth: 256, ...size },
    quick: { calls: 2000 },
    metric: 'rate',
    contenders: callers('echoes', peers),
    goals: [timesFaster('piscina', atLeast)],
  };
}

function paced(name, title, size) {
  return {
    name,
    title,
    about: (job) =>
      `After a warm-up, the main thread has ${calleeOf(job)} echo ${job.paced} numbers, with a pause of 1 to 5 ms before ` +
      "each. CPU at pace is the whole process's for one call, the pause's timer included.",
    size: { payload: 'number', calls: 250, depth: 1, paced: 400, measureMs: 0, ...size },
    quick: { paced: 40 },
    metric: 'p50',
    also: ['p99', 'pacedCpu'],
    contenders: {
      ...callers('echoes', ['piscina']),
      'piscina-no-atomics': caller('echoes', 'peers/piscina.js', { atomics: 'disabled' }),
    },
    goals: [
      { versus: ['piscina'], atMost: 0.8 },
      { metric: 'pacedCpu', versus: ['piscina'], atMost: 1.2 },
    ],
  };
}

export const ASKS = inGroup(
  'Asks',
  [
    backToBack('pool-ask', 'Ask a pool a number', POOL, callers('echoes', POOLS), 15),
    backToBack(
      'pool-ask-shared',
      'Ask a pool that shares its threads',
      POOL,
      callers('echoes', ['piscina'], 'corecast/shared-pool.js'),
      12,
      " Each of corecast's threads also has an idle actor.",
    ),
    backToBack(
      'pool-ask-record',
      'Ask a pool a record',
      { ...POOL, payload: 'record' },
      callers('echoes', ['piscina']),
      10,
    ),
    backToBack('ask', 'Ask an actor a number', ACTOR, callers('echoes', ['piscina', 'comlink', 'postMessage']), 40),
    inFlight('pool-ask-256', '256 asks in flight to a pool', POOL, POOLS, 10),
    inFlight('ask-256', '256 asks in flight to an actor', ACTOR, ['piscina', 'postMessage'], 25),
    paced('paced-pool', 'Ask a pool every 1 to 5 ms', POOL),
    paced('paced-actor', 'Ask an actor every 1 to 5 ms', ACTOR),
  ],
  { headline: true },
);
