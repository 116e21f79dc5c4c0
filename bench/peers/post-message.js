/** A bare worker, with no library. This file is also the worker. */
import { once } from 'node:events';
import { isMainThread, parentPort, receiveMessageOnPort, Worker, workerData } from 'node:worker_threads';
import { flood } from '../workloads/flood.js';
import { PAYLOADS } from '../workloads/payloads.js';

const COLLECT = null;

function adder({ probe }) {
  let total = 0;
  return (value) => {
    if (value !== COLLECT) {
      total += probe(value);
      return;
    }
    parentPort.postMessage(total);
    total = 0;
  };
}

if (!isMainThread) {
  const handle = workerData ? adder(PAYLOADS[workerData]) : (value) => parentPort.postMessage(value);
  // Draining the port saves an event for each message.
  parentPort.on('message', (first) => {
    for (let next = { message: first }; next; next = receiveMessageOnPort(parentPort)) handle(next.message);
  });
}

export async function tell(job) {
  const worker = new Worker(new URL(import.meta.url), { workerData: job.payload });
  const collect = async () => {
    worker.postMessage(COLLECT);
    return (await once(worker, 'message'))[0];
  };
  await collect();
  const sample = await flood(job, (value) => worker.postMessage(value), collect);
  await worker.terminate();
  return sample;
}

/** One thread that echoes. Its answers come in order, so calls need no ids. */
export function open() {
  const worker = new Worker(new URL(import.meta.url));
  const waiting = [];
  worker.on('message', (value) => waiting.shift()(value));
  const call = (value) =>
    new Promise((resolve) => {
      waiting.push(resolve);
      worker.postMessage(value);
    });
  return { call, close: () => worker.terminate() };
}
