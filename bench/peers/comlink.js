import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { expose, wrap } from 'comlink/dist/esm/comlink.mjs';
import nodeEndpoint from 'comlink/dist/esm/node-adapter.mjs';
import * as tasks from '../workloads/tasks.js';

if (!isMainThread) expose({ ...tasks }[workerData], nodeEndpoint(parentPort));

/** One thread: comlink has no pool. */
export function open({ task }) {
  const worker = new Worker(new URL(import.meta.url), { workerData: task });
  return { call: wrap(nodeEndpoint(worker)), close: () => worker.terminate() };
}
