import { PAYLOADS } from '../workloads/payloads.js';
import { count, from, inGroup, timesFaster } from './define.js';

function tell(payload, messages, atLeast) {
  return {
    name: `tell-${payload}`,
    title: `Tell ${PAYLOADS[payload].words}`,
    about: (job) => `The main thread sends a worker ${count(job.messages)} messages, and waits for their checksum.`,
    size: { payload, messages },
    quick: { messages: messages / 5 },
    metric: 'rate',
    contenders: { corecast: from('corecast/tell.js', 'tell'), postMessage: from('peers/post-message.js', 'tell') },
    goals: [timesFaster('postMessage', atLeast)],
  };
}

export const TELLS = inGroup('Tells', [
  tell('number', 50_000, 8),
  tell('record', 50_000, 7),
  tell('nested', 5000, 1.2),
  tell('buffer-64k', 500, 0.9),
]);
