import { CORES } from '../harness/machine.js';
import { PAYLOADS } from '../workloads/payloads.js';
import { callers, inGroup, timesFaster } from './define.js';

function echo(payload, { atLeast = 1, ...size } = {}) {
  const { words } = PAYLOADS[payload];
  return {
    name: `echo-${payload}`,
    title: `Echo ${words}`,
    about: (job) => `The main thread has a pool of ${job.threads} threads echo ${words}, one call at a time.`,
    size: { payload, threads: CORES, depth: 1, calls: 2, ...size },
    quick: { measureMs: 120 },
    metric: 'time',
    contenders: callers('echoes', ['piscina']),
    goals: [timesFaster('piscina', atLeast)],
  };
}

export const VALUES = inGroup('Values through a pool', [
  echo('rows-1k', { atLeast: 1.5 }),
  echo('rows-50k', { measureMs: 1200 }),
  echo('dictionary'),
  echo('latin1'),
  echo('unicode'),
  echo('buffer-1k', { calls: 250 }),
  echo('buffer-64k', { calls: 50 }),
  echo('buffer-4m'),
  echo('nested', { calls: 250 }),
  echo('strings'),
  echo('numbers'),
  echo('floats'),
  echo('map'),
  echo('tree'),
]);
