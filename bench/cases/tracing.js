import { count, from, inGroup } from './define.js';

const TELL = {
  verb: 'tell',
  words: 'tells',
  batch: (job) => `The main thread tells a worker ${count(job.messages)} numbers, and waits for their checksum.`,
  size: { messages: 5000 },
};
const ASK = {
  verb: 'ask',
  words: 'asks',
  batch: (job) => `The main thread has one worker echo ${count(job.calls)} numbers, ${job.inFlight} at a time.`,
  size: { calls: 5000, inFlight: 256 },
};

const LEVELS = ['off', 'propagation', 'sdk'];

function tracingCase({ verb, words, batch, size }) {
  return {
    name: `tracing-${verb}`,
    title: `What tracing costs ${words}`,
    about: (job) =>
      `${batch(job)} \`propagation\` has \`context-propagation = on\`, with OpenTelemetry's API but no SDK. \`sdk\` ` +
      "adds Node's SDK, which records a span for each message and gives it to a processor that drops it.",
    size: { verb, payload: 'number', ...size },
    metric: 'rate',
    contenders: Object.fromEntries(LEVELS.map((level) => [level, from('corecast/tracing.js', 'traced', { level })])),
    costs: [{ words: `One of a flood of ${words}, with a span for each`, of: 'sdk', metric: 'time' }],
  };
}

export const TRACING = inGroup('Tracing', [TELL, ASK].map(tracingCase));
