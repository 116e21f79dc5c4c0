import { callers, count, from, inGroup, POOLS } from './define.js';

function tell(payload, words, messages, atLeast) {
  return {
    name: `tell-${payload}`,
    title: `Tell ${words}`,
    about: (job) => `The main thread sends a worker ${count(job.messages)} messages, and waits for their checksum.`,
    size: { payload, messages },
    quick: { messages: messages / 5 },
    metric: 'rate',
    contenders: { corecast: from('corecast/tell.js', 'tell'), postMessage: from('peers/post-message.js', 'tell') },
    goals: [{ versus: ['postMessage'], atLeast }],
  };
}

const ASK_CONTENDERS = callers('roundTrips', [...POOLS, 'comlink', 'postMessage']);

export const MESSAGES = inGroup('Messages between threads', [
  tell('number', 'a number', 50_000, 8),
  tell('record', 'a record of three fields', 50_000, 8),
  tell('nested', 'a nested 1 KB object', 5000, 1.2),
  tell('buffer', 'a 64 KB Buffer', 500, 0.9),
  {
    name: 'ask',
    title: 'Back-to-back ask',
    about: () => 'The main thread sends one worker a number, and waits for its echo before it sends the next.',
    size: { calls: 250, inFlight: 1, threads: 1, depth: 1 },
    metric: 'time',
    contenders: ASK_CONTENDERS,
    goals: [
      { versus: POOLS, atLeast: 20 },
      { versus: ['piscina'], atLeast: 5 },
    ],
  },
  {
    name: 'ask-256',
    title: '256 asks in flight',
    about: (job) => `The main thread has one worker echo ${count(job.calls)} numbers, ${job.inFlight} at a time.`,
    size: { calls: 5000, inFlight: 256, threads: 1, depth: 256 },
    quick: { calls: 2000 },
    metric: 'rate',
    contenders: ASK_CONTENDERS,
    goals: [{ versus: POOLS, atLeast: 15 }],
  },
]);
