/** corecast in the shape that workloads/calls.js drives. */
import { Actor, ActorSystem } from 'corecast';
import { burn, echo, occupy } from '../workloads/tasks.js';

export class Tasks extends Actor {
  static module = import.meta.url;

  echo(value) {
    return echo(value);
  }

  burn(steps) {
    return burn(steps);
  }

  occupy(ms) {
    return occupy(ms);
  }
}

const CALLEES = {
  actor: (system) => system.spawn(Tasks),
  pool: (system, threads) => system.pool(Tasks, { size: threads }),
};

export async function open({ task, threads, callee = 'pool', isolation }) {
  const system = await ActorSystem.start({
    config: isolation && { corecast: { actor: { 'default-dispatcher': { isolation } } } },
  });
  const ref = CALLEES[callee](system, threads);
  const calls = {
    echo: (value) => ref.ask.echo(value),
    burn: (steps) => ref.ask.burn(steps),
    occupy: (ms) => ref.ask.occupy(ms),
  };
  return { system, call: calls[task], close: () => system.terminate() };
}
