import { MessageChannel, type MessagePort, type ResourceLimits, SHARE_ENV, Worker } from 'node:worker_threads';

/** A worker that loads corecast and then waits for its `WorkerData`. */
export interface WaitingWorker {
  readonly worker: Worker;
  /** Takes the data. The worker has the other end as `workerData.corecast`. */
  readonly dataPort: MessagePort;
}

export function createWorker(name: string, resourceLimits: ResourceLimits): WaitingWorker {
  const { port1, port2 } = new MessageChannel();
  const worker = new Worker(entryUrl(), {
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

/** A data URL, since a worker that starts from a file fails under an inherited `--input-type`. */
function entryUrl(): URL {
  const source = `import ${JSON.stringify(new URL('./worker-entry.js', import.meta.url))}`;
  return new URL(`data:text/javascript,${encodeURIComponent(source)}`);
}
