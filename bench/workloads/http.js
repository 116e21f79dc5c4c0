/** The HTTP example's server, under load on loopback. Contenders differ only in where its costly route does the work. */
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { createApp } from '../../packages/examples/dist/http/app.js';
import { stopwatch } from '../harness/measure.js';
import { loadLibrary } from './calls.js';
import { burn } from './tasks.js';

/** @param work from a number of steps, and a signal, to what `burn` gives for them */
export async function serveUnderLoad({ taskMs, pace, clients, everyMs, warmUpMs, measureMs }, work) {
  const steps = Math.round(taskMs * pace);
  const app = createApp((_, signal) => work(steps, signal));
  const url = await app.listen({ host: '127.0.0.1', port: 0 });
  // On the server's thread, the clients would stand still in just the stalls that they are to measure.
  const load = new Worker(new URL('http-clients.js', import.meta.url), {
    workerData: { url, clients, everyMs, warmUpMs, measureMs, answer: burn(steps) },
  });
  await once(load, 'message');
  const read = stopwatch();
  const [figures] = await once(load, 'message');
  const sample = { ...read(), ...figures };
  await load.terminate();
  await app.close();
  return sample;
}

export async function onPeer(job) {
  const pool = await (await loadLibrary(job)).open({ ...job, task: 'burn' });
  const sample = await serveUnderLoad(job, pool.call);
  await pool.close();
  return sample;
}

export function onOneThread(job) {
  return serveUnderLoad(job, burn);
}
