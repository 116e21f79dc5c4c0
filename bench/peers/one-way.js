/** Values to a bare worker, with no answer. A boolean asks for the receiver's report. This file is also the worker. */
import { once } from 'node:events';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { sending, timeOneWay } from '../workloads/one-way.js';
import { Receiver } from '../workloads/receiver.js';
import { drain } from './drain.js';

const TOPIC = 'values';
/** With flow control, the receiver confirms this many values at a time, and the sender is at most twice as far ahead. */
const CREDIT = 256;

if (!isMainThread) {
  const { payload, broadcast, creditPort } = workerData;
  const receiver = new Receiver(payload);
  let taken = 0;
  drain(broadcast ? new BroadcastChannel(TOPIC) : parentPort, (value) => {
    if (typeof value === 'boolean') return parentPort.postMessage(receiver.collect(value));
    receiver.take(value);
    if (creditPort && ++taken % CREDIT === 0) creditPort.postMessage(CREDIT);
  });
  parentPort.postMessage('listening');
}

/** @param limit wraps the function that sends a value */
async function timeWorker(job, { broadcast, creditPort, limit = (send) => send } = {}) {
  const worker = new Worker(new URL(import.meta.url), {
    workerData: { payload: job.payload, broadcast, creditPort },
    transferList: creditPort ? [creditPort] : [],
  });
  await once(worker, 'message');
  const port = broadcast ? new BroadcastChannel(TOPIC) : worker;
  const send = (value) => port.postMessage(value);
  const collect = async (traceNext) => {
    send(traceNext);
    return (await once(worker, 'message'))[0];
  };
  const sample = await timeOneWay(job, { ...sending(job, limit(send)), collect });
  await worker.terminate();
  return sample;
}

export const postMessage = (job) => timeWorker(job);

export const broadcastChannel = (job) => timeWorker(job, { broadcast: true });

export function withCredit(job) {
  const { port1, port2: creditPort } = new MessageChannel();
  let credit = 2 * CREDIT;
  port1.on('message', (more) => {
    credit += more;
  });
  const limit = (send) => (value) => {
    send(value);
    return --credit === 0 ? once(port1, 'message') : undefined;
  };
  return timeWorker(job, { creditPort, limit });
}
