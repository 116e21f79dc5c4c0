import { count, from, inGroup, LEVEL } from './define.js';

const TELL = {
  verb: 'tell',
  words: 'tells',
  batch: (job) => `The main thread tells a worker ${count(job.messages)} numbers, and waits for their checksum.`,
  size: { messages: 10_000 },
  settlesMs: 1500,
};
const ASK = {
  verb: 'ask',
  words: 'asks',
  batch: (job) => `The main thread has one worker echo ${count(job.messages)} numbers, ${job.inFlight} at a time.`,
  size: { messages: 5000, inFlight: 256 },
  settlesMs: 2200,
};

const eachOf = (names, contender) => Object.fromEntries(names.map((name) => [name, contender(name)]));

/** Until `settlesMs` are over, V8 is still compiling the two copies, and their ratio would be that of warming up. */
function alwaysOn({ verb, words, batch, size, settlesMs }) {
  return {
    name: `counters-${verb}`,
    title: `What counters cost ${words}`,
    about: (job) =>
      `${batch(job)} Each row is a copy of the bundle that takes turns with the shipped code in one process, in bursts ` +
      `of ${job.burstMs} ms or more. The figure is the shipped code's speed as a share of the copy's: the median of ` +
      `the pairs of bursts, averaged over ${job.loads} loads of both, half in each order. \`no-counters\` ` +
      'neither counts nor samples. `no-features` does, but lacks propagation, tracing, the hop limit, the message log ' +
      'and recording. `unchanged` is the control: its distance from 100% and its spread are noise.',
    size: { verb, ...size, loads: 4, warmUpMs: settlesMs, measureMs: 400, burstMs: 5 },
    quick: { messages: size.messages / 5, loads: 2, warmUpMs: 60, measureMs: 60 },
    metric: 'paired',
    also: ['rate'],
    contenders: eachOf(['no-counters', 'no-features', 'unchanged'], (variant) =>
      from('variants/compare.js', 'compare', { variant }),
    ),
    goals: [
      { of: 'no-counters', atLeast: 0.97 },
      { of: 'no-features', atLeast: LEVEL },
    ],
    roundSeconds: 30,
    limitSeconds: 60,
  };
}

/** Not paired: on Node 20, AsyncLocalStorage slows every promise of its thread, the other side's too. */
function switchedOn({ verb, words, batch, size }) {
  return {
    name: `tracing-${verb}`,
    title: `What tracing costs ${words}`,
    about: (job) =>
      `${batch(job)} \`propagation\` has \`context-propagation = on\`, with OpenTelemetry's API but no SDK. \`sdk\` ` +
      "adds Node's SDK, which records a span for each message and gives it to a processor that drops it.",
    size: { verb, ...size, messages: 5000, warmUpMs: 600, measureMs: 250 },
    quick: { messages: 1000, warmUpMs: 60, measureMs: 120 },
    metric: 'rate',
    contenders: eachOf(['off', 'propagation', 'sdk'], (level) => from('corecast/tracing.js', 'traced', { level })),
    roundSeconds: 4,
  };
}

export const OBSERVATION = inGroup('Counters and tracing', [
  ...[TELL, ASK].map(alwaysOn),
  ...[TELL, ASK].map(switchedOn),
]);
