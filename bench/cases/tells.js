import { PAYLOADS } from '../workloads/payloads.js';
import { count, from, inGroup, timesFaster } from './define.js';

const HEADLINE = { headline: true };

function tell(payload, messages, atLeast, { headline } = {}) {
  return {
    name: `tell-${payload}`,
    title: `Tell ${PAYLOADS[payload].words}`,
    about: (job) => `The main thread sends a worker ${count(job.messages)} messages, and waits for their checksum.`,
    size: { payload, messages },
    quick: { messages: messages / 5 },
    metric: 'rate',
    contenders: { corecast: from('corecast/one-way.js', 'tell'), postMessage: from('peers/one-way.js', 'postMessage') },
    goals: [timesFaster('postMessage', atLeast)],
    headline,
  };
}

export const TELLS = inGroup('Tells', [
  tell('number', 50_000, 8, HEADLINE),
  tell('record', 50_000, 7, HEADLINE),
  tell('nested', 5000, 1.2),
  tell('buffer-64k', 500, 0.9),
]);
