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

export async function open({ task, threads, router }) {
  const system = await ActorSystem.start();
  const ref = threads === 1 ? system.spawn(Tasks) : system.pool(Tasks, { size: threads, router });
  const calls = {
    echo: (value) => ref.ask.echo(value),
    burn: (steps) => ref.ask.burn(steps),
    occupy: (ms) => ref.ask.occupy(ms),
  };
  return { call: calls[task], close: () => system.terminate() };
}
