import { ActorSystem } from 'corecast';

/** For the one ask that waits for a whole workload. The runner has its own time limit. */
export const UNTIMED = { timeout: Infinity };

export async function withSystem(measure, config) {
  const system = await ActorSystem.start({ config });
  const sample = await measure(system);
  await system.terminate();
  return sample;
}
