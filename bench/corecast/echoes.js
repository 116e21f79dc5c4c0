/** The ways to get a value back, other than the plain actor and the pool of pool.js. */
import { Actor, Rejection } from 'corecast';
import { idsInTurn, timeEchoes, timeRefusals } from '../workloads/echo.js';
import { spawnOnEachThread } from './each-thread.js';
import { Tasks } from './pool.js';
import { UNTIMED, withSystem } from './system.js';

export class Refuser extends Actor {
  static module = import.meta.url;

  refuse(details) {
    throw new Rejection('Refused', { details });
  }
}

export class Delayer extends Actor {
  static module = import.meta.url;
  #waiting = new Map();
  #timersSet = 0;

  echoLater(value) {
    const key = String(this.#timersSet++);
    this.ctx.timers.once(key, 1).tick(key);
    return this.ctx.detach(new Promise((resolve) => this.#waiting.set(key, () => resolve(value))));
  }

  tick(key) {
    this.#waiting.get(key)();
    this.#waiting.delete(key);
  }
}

/** Runs the measurement on a worker. */
export class Caller extends Actor {
  static module = import.meta.url;

  time(job, callee) {
    return timeEchoes(job, (value) => callee.ask.echo(value));
  }
}

const through = (connect) => (job) => withSystem((system) => timeEchoes(job, connect(system, job)));

export const entity = through((system, job) => {
  const nextId = idsInTurn(job);
  return (value) => system.entity(Tasks, nextId()).ask.echo(value);
});

export const task = through((system) => {
  const tasks = system.tasks(new URL('../workloads/tasks.js', import.meta.url));
  return (value) => tasks.ask.echo(value);
});

export const timer = through((system) => {
  const delayer = system.spawn(Delayer);
  return (value) => delayer.ask.echoLater(value);
});

export const spawnAndStop = through((system) => async (value) => {
  const ref = system.spawn(Tasks);
  const copy = await ref.ask.echo(value);
  await system.stop(ref);
  return copy;
});

export function rejection(job) {
  return withSystem((system) => {
    const refuser = system.spawn(Refuser);
    return timeRefusals(job, (value) => refuser.ask.refuse(value));
  });
}

export function exposed(job) {
  return withSystem((system) =>
    system
      .spawn(Caller)
      .with(UNTIMED)
      .ask.time(job, system.expose({ echo: (value) => value })),
  );
}

export function betweenWorkers(job) {
  return withSystem(async (system) => {
    const callees = await spawnOnEachThread(system, Tasks);
    return system.spawn(Caller, { near: callees[0] }).with(UNTIMED).ask.time(job, callees.at(-1));
  });
}
