import { Tinypool } from 'tinypool';

const filename = new URL('../workloads/tasks.js', import.meta.url).href;

export function open({ task, threads, depth, runtime = 'worker_threads' }) {
  const size = { minThreads: threads, maxThreads: threads, concurrentTasksPerWorker: depth };
  const pool = new Tinypool({ filename, name: task, runtime, useAtomics: runtime === 'worker_threads', ...size });
  return { call: (value) => pool.run(value), close: () => pool.destroy() };
}
