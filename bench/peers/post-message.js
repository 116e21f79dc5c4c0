/** A bare worker, with no library, that answers calls. This file is also the worker. */
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { drain } from './drain.js';

const answer = (value) => parentPort.postMessage(value);
const HANDLERS = { echo: answer, echoLater: (value) => setTimeout(answer, 1, value) };

if (!isMainThread) drain(parentPort, HANDLERS[workerData]);

/** One thread. Its answers come in order, so calls need no ids. */
export function open({ task }) {
  const worker = new Worker(new URL(import.meta.url), { workerData: task });
  const waiting = [];
  worker.on('message', (value) => waiting.shift()(value));
  const call = (value) =>
    new Promise((resolve) => {
      waiting.push(resolve);
      worker.postMessage(value);
    });
  return { call, close: () => worker.terminate() };
}
