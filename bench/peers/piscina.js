import { Piscina } from 'piscina';

const TASKS = new URL('../workloads/tasks.js', import.meta.url).href;

export function open({ task, threads, depth, atomics = 'sync', filename = TASKS }) {
  const pool = new Piscina({
    filename,
    name: task,
    minThreads: threads,
    maxThreads: threads,
    concurrentTasksPerWorker: depth,
    atomics,
    recordTiming: false,
  });
  const call = (value) => pool.run(value);
  return {
    call,
    // Its default queue has no priorities.
    callUrgently: call,
    callWithSignal: (value, signal) => pool.run(value, { signal }),
    close: () => pool.destroy(),
  };
}
