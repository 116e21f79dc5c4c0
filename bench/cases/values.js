import { CORES } from '../harness/machine.js';
import { PAYLOADS } from '../workloads/payloads.js';
import { callers, inGroup, timesFaster } from './define.js';

/** Copying text or bytes runs little JavaScript, so there is little to warm up. */
const BULK = { warmUpMs: 400 };

function echo(payload, { atLeast = 1, headline = false, ...size } = {}) {
  const { words } = PAYLOADS[payload];
  return {
    name: `echo-${payload}`,
    title: `Echo ${words}`,
    about: (job) => `The main thread has a pool of ${job.threads} threads echo ${words}, one call at a time.`,
    size: { payload, threads: CORES, depth: 1, calls: 2, ...size },
    quick: { warmUpMs: 60, measureMs: 120 },
    metric: 'time',
    contenders: callers('echoes', ['piscina']),
    goals: [timesFaster('piscina', atLeast)],
    headline,
  };
}

export const VALUES = inGroup('Values through a pool', [
  echo('rows-1k', { headline: true, atLeast: 1.5 }),
  echo('rows-50k', { headline: true, measureMs: 800 }),
  echo('dictionary', { headline: true }),
  echo('latin1', { headline: true, ...BULK }),
  echo('unicode', { headline: true, ...BULK }),
  echo('buffer-1k', { headline: true, calls: 250 }),
  echo('buffer-64k', { calls: 50 }),
  echo('buffer-4m', { headline: true, ...BULK }),
  echo('nested', { calls: 250 }),
  echo('strings'),
  echo('numbers'),
  echo('floats', BULK),
  echo('map'),
  echo('tree'),
]);
