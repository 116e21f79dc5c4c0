import { CORES } from '../harness/machine.js';
import { repeat, times } from '../harness/measure.js';
import { BATCHES } from '../workloads/savina.js';
import { Big, Counting, ForkJoin, PingPong, Ponger, ThreadRing } from './savina-messaging.js';
import { Banking, NQueens, Skynet, Trapezoid, TrapezoidWorker } from './savina-programs.js';
import { UNTIMED, withSystem } from './system.js';

const COORDINATORS = {
  pingPong: PingPong,
  counting: Counting,
  threadRing: ThreadRing,
  forkJoin: ForkJoin,
  big: Big,
  banking: Banking,
  nQueens: NQueens,
  trapezoid: Trapezoid,
  skynet: Skynet,
};

/** A batch spawns its actors and stops them, as the peers' batches do. */
export function savina(job) {
  const batch = BATCHES[job.workload](job);
  return withSystem(async (system) => {
    // Starts every thread and loads both modules on it, as Erlang's schedulers are up before its clock starts.
    await Promise.all(
      [Ponger, TrapezoidWorker].flatMap((type) => times(CORES, () => system.ready(system.spawn(type)))),
    );
    return repeat(job, batch, async () => {
      const coordinator = system.spawn(COORDINATORS[job.workload]);
      const answer = await coordinator.with(UNTIMED).ask.run(job);
      await system.stop(coordinator);
      return answer;
    });
  });
}
