/** Busy actors among many idle ones, spawned in several orders. */
import { threadId } from 'node:worker_threads';
import { Actor } from 'corecast';
import { CORES } from '../harness/machine.js';
import { repeat, times } from '../harness/measure.js';
import { callMany } from '../workloads/echo.js';
import { burn } from '../workloads/tasks.js';
import { spawnOnEachThread } from './each-thread.js';
import { withSystem } from './system.js';

export class BusyActor extends Actor {
  static module = import.meta.url;

  burn(steps) {
    return burn(steps);
  }

  threadId() {
    return threadId;
  }
}

export class QuietActor extends Actor {
  static module = import.meta.url;

  spawnBusyChildren(count) {
    return times(count, () => this.ctx.spawn(BusyActor));
  }
}

const allReady = (system, refs) => Promise.all(refs.map((ref) => system.ready(ref)));
const spawnBusy = (system, count) => times(count, () => system.spawn(BusyActor));
const spawnIdle = (system, count, near) =>
  allReady(
    system,
    times(count, () => system.spawn(QuietActor, { near })),
  );
const activateIdle = (system, count) =>
  allReady(
    system,
    times(count, (id) => system.entity(QuietActor, `user-${id}`)),
  );

/** Each spawns `idle` actors or entities and `busy` actors, and resolves with the busy ones. */
const ORDERS = {
  async ideal(system, { busy }) {
    const anchors = await spawnOnEachThread(system);
    return times(busy, (index) => system.spawn(BusyActor, { near: anchors[index % anchors.length] }));
  },

  async 'after-entities'(system, { idle, busy }) {
    await activateIdle(system, idle);
    return spawnBusy(system, busy);
  },

  async 'after-actors'(system, { idle, busy }) {
    await spawnIdle(system, idle);
    return spawnBusy(system, busy);
  },

  async lopsided(system, { idle, busy }) {
    await spawnIdle(system, idle, system.spawn(QuietActor));
    return spawnBusy(system, busy);
  },

  async interleaved(system, { idle, busy }) {
    // With this many between two busy actors, taking the threads in turn puts them all on one.
    const between = Math.ceil(idle / busy / CORES) * CORES - 1;
    const refs = [];
    while (refs.length < busy) {
      await spawnIdle(system, between);
      refs.push(system.spawn(BusyActor));
    }
    return refs;
  },

  async children(system, { idle, busy }) {
    await activateIdle(system, idle);
    return system.spawn(QuietActor).ask.spawnBusyChildren(busy);
  },
};

export function placement(job) {
  const { order, busy, tasksEach } = job;
  const steps = Math.round(job.taskMs * job.pace);
  const tasks = busy * tasksEach;
  return withSystem(async (system) => {
    const refs = await ORDERS[order](system, job);
    const burnAll = () => callMany(tasks, tasks, (index) => refs[index % busy].ask.burn(steps));
    const sample = await repeat(job, { operations: 1, answer: tasks * burn(steps) }, burnAll);
    const threads = await Promise.all(refs.map((ref) => ref.ask.threadId()));
    const mostOnAThread = Math.max(...threads.map((id) => threads.filter((other) => other === id).length));
    return { ...sample, mostOnAThread };
  });
}
