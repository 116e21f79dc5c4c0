/** A pool of functions in the shape that workloads/calls.js drives. */
import { ActorSystem } from 'corecast';

export async function open({ task, threads }) {
  const system = await ActorSystem.start();
  const jobs = system.pool(new URL('./cancellable-tasks.js', import.meta.url), { size: threads });
  const urgent = jobs.with({ priority: -1 });
  return {
    call: (value) => jobs.ask[task](value),
    callUrgently: (value) => urgent.ask[task](value),
    callWithSignal: (value, signal) => jobs.with({ signal }).ask[task](value),
    close: () => system.terminate(),
  };
}
