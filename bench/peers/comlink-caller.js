/** A worker that calls another thread through comlink. This file is also the workers. */
import { once } from 'node:events';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { expose, wrap } from 'comlink/dist/esm/comlink.mjs';
import nodeEndpoint from 'comlink/dist/esm/node-adapter.mjs';
import { timeEchoes } from '../workloads/echo.js';
import { echo } from '../workloads/tasks.js';

const serve = (port) => expose(echo, nodeEndpoint(port));
const startWorker = (port, job) =>
  new Worker(new URL(import.meta.url), { workerData: { port, job }, transferList: [port] });

if (!isMainThread) {
  const { port, job } = workerData;
  if (job) parentPort.postMessage(await timeEchoes(job, wrap(nodeEndpoint(port))));
  else serve(port);
}

async function timeCaller(job, serveOn) {
  const { port1, port2 } = new MessageChannel();
  serveOn(port1);
  return (await once(startWorker(port2, job), 'message'))[0];
}

export const toMain = (job) => timeCaller(job, serve);

export const toWorker = (job) => timeCaller(job, startWorker);
