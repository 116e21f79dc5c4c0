import { ActorSystem } from 'corecast';

export async function outlineAll(paths, threads, take) {
  const system = await ActorSystem.start();
  const jobs = system.pool(new URL('../workloads/outline.js', import.meta.url), { size: threads });
  for await (const result of jobs.map.outline(paths)) take(result);
  await system.terminate();
}
