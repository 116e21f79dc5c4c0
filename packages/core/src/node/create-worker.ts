import {
  MessageChannel,
  type MessagePort,
  type ResourceLimits,
  SHARE_ENV,
  Worker,
  workerData,
} from 'node:worker_threads';
import { directoryOf } from '../base/bundled.js';

/** A worker that loads corecast and then waits for its `WorkerData`. */
export interface WaitingWorker {
  readonly worker: Worker;
  /** Takes the data. The worker has the other end as `workerData.corecast`. */
  readonly dataPort: MessagePort;
}

/** The entry files lie beside this one. The base is a variable, since webpack would take a literal's file for an asset. */
export const ENTRY_DIRECTORY = directoryOf(import.meta.url);

export type Entry = 'worker-entry' | 'relay-entry' | 'isolated-entry';

export function createWorker(
  name: string,
  resourceLimits: ResourceLimits,
  entry: Entry = 'worker-entry',
): WaitingWorker {
  const { port1, port2 } = new MessageChannel();
  const worker = new Worker(entryUrl(entry), {
    name,
    workerData: { corecast: port2 },
    transferList: [port2],
    env: SHARE_ENV,
    // Node passes no arguments to a worker. The program's file is left out, so that it does not seem to be running.
    argv: ['corecast', ...process.argv.slice(2)],
    resourceLimits,
  });
  return { worker, dataPort: port1 };
}

/** For the worker. */
export async function receiveWorkerData<Data>(): Promise<Data> {
  const port: MessagePort = workerData.corecast;
  const data = await new Promise<Data>((resolve) => port.once('message', resolve));
  port.close();
  return data;
}

/** A data URL, since a worker that starts from a file fails under an inherited `--input-type`. */
function entryUrl(entry: Entry): URL {
  const source = `import ${JSON.stringify(new URL(`${entry}.js`, ENTRY_DIRECTORY))}`;
  return new URL(`data:text/javascript,${encodeURIComponent(source)}`);
}
