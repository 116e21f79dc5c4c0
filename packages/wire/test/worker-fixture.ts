import { type Transferable, Worker } from 'node:worker_threads';
import { onTestFinished } from 'vitest';

/** A worker cannot import TypeScript until tsx is registered inside it. */
const BOOTSTRAP = `
  const { parentPort, workerData: { module, name, args } } = require('node:worker_threads');
  import('tsx/esm/api').then(async ({ register }) => {
    register();
    parentPort.postMessage(await (await import(module))[name](...args));
  });
`;

/** Calls an export of a module in this directory on a new thread, which is ended with the test. */
export function onThread<T>(file: string, name: string, args: unknown[], transferList: Transferable[] = []) {
  const workerData = { module: new URL(file, import.meta.url).href, name, args };
  const worker = new Worker(BOOTSTRAP, { eval: true, workerData, transferList });
  onTestFinished(async () => void (await worker.terminate()));
  const result = new Promise<T>((resolve, reject) => worker.once('message', resolve).once('error', reject));
  const exited = new Promise((resolve) => worker.once('exit', resolve));
  return { worker, result, exited };
}
