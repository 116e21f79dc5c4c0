/** Two of the actor workloads on nact, which has one thread and passes messages by reference. */
import nact from 'nact';
import { repeat, times } from '../harness/measure.js';
import { seeded } from '../workloads/random.js';
import { BATCHES } from '../workloads/savina.js';

const { dispatch, spawn, start, stop } = nact;

/** An actor that passes `finish` the sum of the next `count` numbers that it is sent. */
function spawnCollector(actor, count, finish) {
  let [left, total] = [count, 0];
  return actor((value) => {
    total += value;
    if (--left === 0) finish(total);
  });
}

/** Each takes the sizes, a function that spawns an actor from a handler, and one to call with the answer. */
const WORKLOADS = {
  pingPong({ pings }, actor, finish) {
    const ponger = actor(({ from, count }) => dispatch(from, count + 1));
    const pinger = actor((count) => (count === pings ? finish(count) : dispatch(ponger, { from: pinger, count })));
    dispatch(pinger, 0);
  },

  big({ actors, pingsEach }, actor, finish) {
    const sink = spawnCollector(actor, actors, finish);
    const all = times(actors, (id) => {
      const random = seeded(id);
      let [sent, total] = [0, 0];
      return actor(({ ping, pong }) => {
        if (ping !== undefined) return dispatch(all[ping], { pong: id });
        total += pong;
        return sent++ < pingsEach ? dispatch(all[random(actors)], { ping: id }) : dispatch(sink, total);
      });
    });
    for (const each of all) dispatch(each, { pong: 0 });
  },
};

export function savina(job) {
  return repeat(job, BATCHES[job.workload](job), async () => {
    const system = start();
    let spawned = 0;
    // All are children of the system: nact copies an actor's list of children for each message that it handles.
    const actor = (handle) => spawn(system, (_, message) => handle(message), `a${spawned++}`);
    const answer = await new Promise((finish) => WORKLOADS[job.workload](job, actor, finish));
    stop(system);
    return answer;
  });
}
