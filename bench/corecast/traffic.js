/** The traffic of `tell-number` and `ask-256`, on a system that stays open from one measurement to the next. */
import { ActorSystem } from 'corecast';
import { repeat, sumBelow } from '../harness/measure.js';
import { callMany } from '../workloads/calls.js';
import { flood } from '../workloads/payloads.js';
import { Tasks } from './pool.js';
import { Adder } from './tell.js';

const VERBS = {
  tell(system, { messages }) {
    const adder = system.spawn(Adder, { args: ['number'] });
    const [send, collect] = [(value) => adder.tell.add(value), () => adder.ask.collect()];
    return { ref: adder, measure: (timing) => flood({ ...timing, payload: 'number', messages }, send, collect) };
  },

  ask(system, { messages, inFlight }) {
    const ref = system.spawn(Tasks);
    const echo = (value) => ref.ask.echo(value);
    const batch = { operations: messages, answer: sumBelow(messages) };
    return { ref, measure: (timing) => repeat(timing, batch, () => callMany(messages, inFlight, echo)) };
  },
};

/** @param options for `ActorSystem.start` */
export async function open(job, options) {
  const system = await ActorSystem.start(options);
  const { ref, measure } = VERBS[job.verb](system, job);
  await system.ready(ref);
  return { system, ref, measure };
}
