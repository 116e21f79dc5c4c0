import { repeat } from '../harness/measure.js';
import { BATCHES } from '../workloads/savina.js';
import { spawnOnEachThread } from './each-thread.js';
import { Big, Counting, ForkJoin, PingPong, Ponger, ThreadRing } from './savina-messaging.js';
import { Banking, NQueens, NQueensWorker, Skynet } from './savina-programs.js';
import { UNTIMED, withSystem } from './system.js';

const COORDINATORS = {
  pingPong: PingPong,
  counting: Counting,
  threadRing: ThreadRing,
  forkJoin: ForkJoin,
  big: Big,
  banking: Banking,
  nQueens: NQueens,
  skynet: Skynet,
};

/**
 * A batch spawns its actors and stops them, as the peers' batches do. corecast places them, unless `onThreads` gives
 * the threads of a workload's two actors.
 */
export function savina(job) {
  const batch = BATCHES[job.workload](job);
  return withSystem(async (system) => {
    // Starts every thread and loads both modules on it, as Erlang's schedulers are up before its clock starts.
    await spawnOnEachThread(system, NQueensWorker);
    const anchors = await spawnOnEachThread(system, Ponger);
    const [near, secondNear] = (job.onThreads ?? []).map((thread) => anchors[thread % anchors.length]);
    return repeat(job, batch, async () => {
      const coordinator = system.spawn(COORDINATORS[job.workload], { near });
      const answer = await coordinator.with(UNTIMED).ask.run({ ...job, secondNear });
      await system.stop(coordinator);
      return answer;
    });
  });
}
