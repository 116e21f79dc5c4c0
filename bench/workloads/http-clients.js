/** The thread that loads the server of http.js. It posts a message when it has warmed up, and then its figures. */
import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { parentPort, workerData } from 'node:worker_threads';
import { times } from '../harness/measure.js';
import { percentile } from '../harness/statistics.js';

/** Bounds the connections to a server that has stalled. A request's wait for one of them counts as latency. */
const CHEAP_CONNECTIONS = 64;

const { url, clients, everyMs, warmUpMs, measureMs, answer } = workerData;
const cheap = { agent: new Agent({ keepAlive: true, maxSockets: CHEAP_CONNECTIONS }) };
const costly = {
  agent: new Agent({ keepAlive: true }),
  method: 'POST',
  headers: { 'content-type': 'application/json' },
};

async function timedCall(path, options, body, expected) {
  const start = performance.now();
  const [response] = await once(request(url + path, options).end(body), 'response');
  const actual = await text(response);
  if (actual !== expected) throw new Error(`Wrong result: expected ${expected}, got ${actual}`);
  return performance.now() - start;
}

const callCostly = () => timedCall('/primes', costly, '{"below":0}', JSON.stringify({ primes: answer }));
const callCheap = () => timedCall('/health', cheap, undefined, 'ok');

/** The cheap calls go on a timer, answered or not: waiting for each would leave a stall out of the count. */
async function loadFor(ms) {
  const end = performance.now() + ms;
  let operations = 0;
  const saturating = times(clients, async () => {
    for (; performance.now() < end; operations++) await callCostly();
  });
  const calls = [];
  for (; performance.now() < end; await sleep(everyMs)) calls.push(callCheap());
  const [latencies] = await Promise.all([Promise.all(calls), ...saturating]);
  return { operations, p50Ms: percentile(latencies, 50), p99Ms: percentile(latencies, 99) };
}

// No thread of the pool should still be starting when the clock does.
await Promise.all(times(clients, callCostly));
await loadFor(warmUpMs);
parentPort.postMessage('warm');
parentPort.postMessage(await loadFor(measureMs));
