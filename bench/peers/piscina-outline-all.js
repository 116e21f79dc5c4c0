import { Piscina } from 'piscina';

export async function outlineAll(paths, threads, take) {
  const filename = new URL('../workloads/outline.js', import.meta.url).href;
  const settings = { minThreads: threads, maxThreads: threads, concurrentTasksPerWorker: 4, recordTiming: false };
  const pool = new Piscina({ filename, name: 'outline', ...settings });
  const underWay = [];
  // The window is wide enough that the other threads have work while one parses a large script.
  for (const path of paths) if (underWay.push(pool.run(path)) > 512 * threads) take(await underWay.shift());
  for (const result of underWay) take(await result);
  await pool.destroy();
}
