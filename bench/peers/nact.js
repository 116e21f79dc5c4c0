/** The actor workloads on nact, which has one thread and passes messages by reference. */
import nact from 'nact';
import { check, repeat, stopwatch, sum, times } from '../harness/measure.js';
import { liveBytes } from '../harness/memory.js';
import { seeded } from '../workloads/random.js';
import { areaOfPart, BATCHES, explore, forEachTransfer, unitOfWork } from '../workloads/savina.js';

const { dispatch, query, spawn, start, stop } = nact;
const QUERY_TIMEOUT_MS = 30_000;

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

  threadRing({ actors, hops }, actor, finish) {
    const ring = times(actors, (id) =>
      actor((left) => (left === 0 ? finish(id) : dispatch(ring[(id + 1) % actors], left - 1))),
    );
    dispatch(ring[0], hops);
  },

  forkJoin({ actors, messagesEach }, actor, finish) {
    const join = spawnCollector(actor, actors, finish);
    const workers = times(actors, () => {
      let done = 0;
      return actor((angle) => {
        done += unitOfWork(angle);
        if (done === messagesEach) dispatch(join, done);
      });
    });
    for (let angle = 0; angle < messagesEach; angle++) for (const worker of workers) dispatch(worker, angle);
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

  banking(job, actor, finish) {
    const auditor = spawnCollector(actor, job.accounts, finish);
    const teller = spawnCollector(actor, job.transfers, () => {
      for (const account of accounts) dispatch(account, { type: 'audit' });
    });
    const accounts = times(job.accounts, (id) => {
      let balance = 0;
      return actor(async ({ type, to, amount, confirm }) => {
        if (type === 'audit') return dispatch(auditor, id * balance);
        balance += type === 'credit' ? amount : -amount;
        if (type === 'credit') return confirm();
        // Not `query`: its ids are random 32-bit numbers, and when two open ones collide an answer is lost.
        await new Promise((confirm) => dispatch(to, { type: 'credit', amount, confirm }));
        return dispatch(teller, 1);
      });
    });
    forEachTransfer(job, (from, to, amount) => dispatch(accounts[from], { type: 'pay', to: accounts[to], amount }));
  },

  nQueens(job, actor, finish) {
    let [sent, answered, total] = [0, 0, 0];
    const workers = times(job.workers, () => actor((board) => dispatch(master, explore(job, board))));
    const handOut = (board) => dispatch(workers[sent++ % workers.length], board);
    const master = actor(({ boards, solutions }) => {
      total += solutions;
      boards.forEach(handOut);
      if (++answered === sent) finish(total);
    });
    handOut([]);
  },

  trapezoid(job, actor, finish) {
    const master = spawnCollector(actor, job.workers, finish);
    const workers = times(job.workers, () => actor((part) => dispatch(master, areaOfPart(job, part))));
    for (const [part, worker] of workers.entries()) dispatch(worker, part);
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

export async function idleActors({ actors }) {
  const system = start();
  const answer = (_, from) => dispatch(from, 1);
  const before = liveBytes();
  const read = stopwatch();
  const first = spawn(system, answer, 'a0');
  let last = first;
  for (let index = 1; index < actors; index++) last = spawn(system, answer, `a${index}`);
  const spent = read();
  const bytesEach = (liveBytes() - before) / actors;
  check(sum(await Promise.all([first, last].map((each) => query(each, (from) => from, QUERY_TIMEOUT_MS)))), 2);
  return { operations: actors, ...spent, bytesEach };
}
