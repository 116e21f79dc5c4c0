import { Piscina } from 'piscina';

export function open({ task, threads, depth }) {
  const pool = new Piscina({
    filename: new URL('../workloads/tasks.js', import.meta.url).href,
    name: task,
    minThreads: threads,
    maxThreads: threads,
    concurrentTasksPerWorker: depth,
    atomics: 'sync',
    recordTiming: false,
  });
  return { call: (value) => pool.run(value), close: () => pool.destroy() };
}
