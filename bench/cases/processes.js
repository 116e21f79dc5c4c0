import { CORES } from '../harness/machine.js';
import { PAYLOADS } from '../workloads/payloads.js';
import { caller, count, from, inGroup, timesFaster } from './define.js';

const ISOLATED = caller('echoes', 'corecast/pool.js', { isolation: 'process' });
const FORK = caller('echoes', 'peers/fork.js');
const TINYPOOL = caller('echoes', 'peers/tinypool.js', { runtime: 'child_process' });
const PISCINA = caller('echoes', 'peers/piscina.js');

const ACTOR = { callee: 'actor', threads: 1 };
const POOL = { callee: 'pool', threads: CORES };

const calleeOf = ({ callee, threads }) => (callee === 'actor' ? 'one child process' : `a pool of ${threads} processes`);

function backToBack(name, title, size, goals) {
  return {
    name,
    title,
    about: (job) =>
      `The main thread sends ${calleeOf(job)} ${PAYLOADS[job.payload].words}, and waits for its echo before it sends ` +
      'the next. piscina uses threads, and `fork` has one process.',
    size: { payload: 'number', calls: 250, depth: 1, ...size },
    metric: 'time',
    contenders: { corecast: ISOLATED, piscina: PISCINA, fork: FORK, tinypool: TINYPOOL },
    goals,
  };
}

function inFlight(name, title, size, contenders, goals) {
  return {
    name,
    title,
    about: (job) => `The main thread has ${calleeOf(job)} echo ${count(job.calls)} numbers, ${job.inFlight} at a time.`,
    size: { payload: 'number', calls: 5000, inFlight: 256, depth: 256, ...size },
    quick: { calls: 1000 },
    metric: 'rate',
    contenders,
    goals,
  };
}

export const PROCESSES = inGroup(
  'Child processes',
  [
    backToBack('process-ask', 'Ask an actor in a process', ACTOR, [timesFaster('piscina', 1)]),
    backToBack('process-pool-ask', 'Ask a pool of processes', POOL, [timesFaster('tinypool', 1)]),
    backToBack('process-rows', '1,000 rows to a process and back', { ...ACTOR, payload: 'rows-1k', calls: 4 }, [
      timesFaster('fork', 1),
    ]),
    inFlight(
      'process-ask-256',
      '256 asks in flight to a process',
      ACTOR,
      { corecast: ISOLATED, fork: FORK, tinypool: TINYPOOL },
      [timesFaster('fork', 5)],
    ),
    inFlight(
      'process-pool-ask-256',
      '256 asks in flight to a pool of processes',
      POOL,
      { corecast: ISOLATED, tinypool: TINYPOOL },
      [timesFaster('tinypool', 1)],
    ),
    {
      name: 'process-crash',
      title: 'From a crash to the next answer',
      about: (job) =>
        `An actor's process is killed ${job.crashes} times. The time is from the kill to the restarted actor's first answer.`,
      size: { crashes: 8 },
      quick: { crashes: 2 },
      metric: 'p50',
      contenders: { corecast: from('corecast/crash.js', 'crashes') },
      goals: [{ atMost: 300 }],
    },
  ],
  { headline: true },
);
